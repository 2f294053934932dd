package postgres

import (
	"context"
	"embed"
	"slices"
	"strconv"
)

// A file's name begins with the number of the format that it brings a store to.
//
//go:embed migrations/*.sql
var migrations embed.FS

var steps, format = func() (names []string, newest int) {
	files, _ := migrations.ReadDir("migrations")
	for _, file := range files {
		names = append(names, file.Name())
	}
	return names, numberOf(names[len(names)-1])
}()

func numberOf(step string) int {
	number, _ := strconv.Atoi(step[:4])
	return number
}

// migrationLock is an advisory lock's key. It spells "AirL".
const migrationLock = 0x4169724c

// migrate applies the steps that the store lacks, all or none. With none to apply,
// it needs no right to create anything.
func (s *Store) migrate(ctx context.Context) error {
	return s.peek(ctx, func(ctx context.Context, t *tx) error {
		t.queue(`BEGIN ISOLATION LEVEL READ COMMITTED`)
		t.queue(`SET LOCAL idle_in_transaction_session_timeout = '5s'`)
		t.queue(`SELECT pg_advisory_xact_lock($1)`, migrationLock)
		var known bool
		err := t.row(ctx, `SELECT EXISTS (SELECT FROM pg_tables WHERE tablename = 'airlock_formats' AND schemaname = current_schema())`).Scan(&known)
		var applied []int
		if known {
			err = t.row(ctx, `SELECT array_agg(number) FROM airlock_formats`).Scan(&applied)
		}
		if err != nil {
			return err
		}
		if slices.ContainsFunc(applied, func(number int) bool { return number > format }) {
			return s.tooNew()
		}
		for _, step := range steps {
			if slices.Contains(applied, numberOf(step)) {
				continue
			}
			text, _ := migrations.ReadFile("migrations/" + step)
			if _, err := t.conn.Exec(ctx, string(text)); err != nil {
				return t.note(err)
			}
			t.queue(`INSERT INTO airlock_formats VALUES ($1)`, numberOf(step))
		}
		t.queue(`COMMIT`)
		return nil
	})
}

// Format returns the number of the format that a store has once it is opened.
func Format() int { return format }
