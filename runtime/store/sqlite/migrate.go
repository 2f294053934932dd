package sqlite

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"hash/crc32"
	"io/fs"

	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/internal/record"
)

// applicationID marks a SQLite file as a store. It spells "AirL".
const applicationID = 0x4169724c

// The file numbered n takes a store from format n-1 to format n.
//
//go:embed migrations/*.sql
var migrations embed.FS

// Format returns the number of the format that a store has once it is opened.
func Format() int {
	steps, _ := migrations.ReadDir("migrations")
	return len(steps)
}

// migrate applies the steps that the store lacks, all or none. It changes nothing
// in a file that it does not know.
func (s *Store) migrate(steps fs.FS) error {
	names, err := fs.Glob(steps, "migrations/*.sql")
	if err != nil {
		return err
	}
	var application, version, tables int
	err = s.writer.QueryRow(`SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`).Scan(&application, &version, &tables)
	switch {
	case err != nil:
		return err
	case application == 0 && version == 0 && tables == 0:
		if _, err := s.writer.Exec(`PRAGMA auto_vacuum = INCREMENTAL`); err != nil {
			return err
		}
	case application != applicationID || version < 1:
		return record.Damage("it is a database, but not one of Airlock's")
	case version > len(names):
		return s.tooNew(version, len(names))
	default:
		if err := s.transact(context.Background(), s.readers, checkLayout); err != nil {
			return err
		}
	}
	// A copy made by SQLite's own tools may be in another mode.
	var mode string
	if err := s.writer.QueryRow(`PRAGMA journal_mode = WAL`).Scan(&mode); err != nil {
		return err
	}
	if mode != "wal" {
		return fmt.Errorf("the store %s needs a local disk, where processes can share its log", s.path)
	}
	s.format = len(names)
	if version == len(names) {
		return nil
	}
	return s.transact(context.Background(), s.writer, func(tx *sql.Tx) error {
		for _, name := range names[version:] {
			step, err := fs.ReadFile(steps, name)
			if err != nil {
				return err
			}
			if _, err := tx.Exec(string(step)); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		sum, err := layoutOf(tx)
		if err == nil {
			_, err = tx.Exec(fmt.Sprintf(`UPDATE layout SET checksum = %d; PRAGMA application_id = %d; PRAGMA user_version = %d`, sum, applicationID, len(names)))
		}
		return err
	})
}

func layoutOf(tx *sql.Tx) (uint32, error) {
	var definitions []byte
	err := tx.QueryRow(`SELECT group_concat(sql, ';' ORDER BY name) FROM sqlite_schema WHERE name NOT GLOB 'sqlite_*'`).Scan(&definitions)
	return crc32.ChecksumIEEE(definitions), err
}

// checkLayout finds damage that leaves the definitions valid SQL.
func checkLayout(tx *sql.Tx) error {
	sum, err := layoutOf(tx)
	if err != nil {
		return err
	}
	var same bool
	if err := tx.QueryRow(`SELECT checksum = ? FROM layout`, sum).Scan(&same); err != nil {
		return record.Damage(err.Error())
	}
	if !same {
		return record.Damage("its tables are not as Airlock made them")
	}
	return nil
}

// checkFormat stops a process that was running while a newer one migrated the store.
func (s *Store) checkFormat(tx *sql.Tx) error {
	var version int
	if err := tx.Stmt(s.statements.format).QueryRow().Scan(&version); err != nil {
		return err
	}
	if version > s.format {
		return s.tooNew(version, s.format)
	}
	return nil
}

func (s *Store) tooNew(version, known int) error {
	return fmt.Errorf("%w: %s has format %d, and this one reads up to %d. Upgrade Airlock, or use another AIRLOCK_HOME", store.ErrNewer, s.path, version, known)
}
