package sqlite

import (
	"database/sql"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"testing"

	"github.com/airlock/airlock/runtime/store"
)

// inOneGroup makes changes share a transaction, and returns the error of each. A panic is an error too.
func inOneGroup(t *testing.T, s *Store, changes ...func(*sql.Tx) error) []error {
	errs := make([]error, len(changes))
	var writers sync.WaitGroup
	var start func(int)
	start = func(i int) {
		writers.Go(func() {
			defer func() {
				if cause := recover(); cause != nil {
					errs[i] = fmt.Errorf("panic: %v", cause)
				}
			}()
			errs[i] = s.write(t.Context(), func(tx *sql.Tx) error {
				if i+1 < len(changes) {
					for start(i + 1); s.queue.waiting.Load() == 0; {
						runtime.Gosched()
					}
				}
				return changes[i](tx)
			})
		})
	}
	start(0)
	writers.Wait()
	return errs
}

func adding(name string, then func() error) func(*sql.Tx) error {
	return func(tx *sql.Tx) error {
		if _, err := tx.Exec(`INSERT INTO tenants (name) VALUES (?)`, name); err != nil || then == nil {
			return err
		}
		return then()
	}
}

func TestAChangeIsKeptExactlyIfItsWriteSucceeds(t *testing.T) {
	refuse := func() error { return errors.New("refused") }
	for name, c := range map[string]struct {
		change func(*sql.Tx) error
		spares bool
	}{
		"a refusal":   {adding("bad", refuse), true},
		"a panic":     {adding("bad", func() error { panic("oh") }), false},
		"a full disk": {adding(string(make([]byte, 1<<20)), nil), false},
	} {
		for place := range 3 {
			s := openAt(t, freshPath(t), store.Options{})
			_, err := s.writer.Exec(`PRAGMA max_page_count = 100`)
			noError(t, err)
			changes := []func(*sql.Tx) error{adding("0", nil), adding("1", nil), adding("2", nil)}
			changes[place] = c.change
			errs, want := inOneGroup(t, s, changes...), ""
			for i, err := range errs {
				if err == nil {
					want += fmt.Sprint(i)
				}
				if i == place && err == nil || i != place && (c.spares || i > place) && err != nil {
					t.Errorf("%s at %d: change %d got %v", name, place, i, err)
				}
			}
			if got := queryOne[string](t, s, `SELECT ifnull(group_concat(name, ''), '') FROM tenants`); got != want {
				t.Errorf("%s at %d: kept %q, but the writes gave %v", name, place, got, errs)
			}
		}
	}
}
