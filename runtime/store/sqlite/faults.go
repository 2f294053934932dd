package sqlite

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/internal/record"
)

// ErrDiskFull is the fault of the disk. A spent quota is the journal's ErrFull instead.
var ErrDiskFull = errors.New("the disk is full")

var errBusy = errors.New("another process has kept it locked")

// explain gives a fault of the file its cause and a next step. Other errors pass unchanged.
func (s *Store) explain(err error) error {
	if err == nil {
		return nil
	}
	code := 0
	if cause, ok := errors.AsType[*sqlite.Error](err); ok {
		code = cause.Code()
	}
	kind := code & 0xff
	_, ofFile := errors.AsType[*fs.PathError](err)
	switch {
	case record.IsDamage(err) || kind == sqlite3.SQLITE_CORRUPT || kind == sqlite3.SQLITE_NOTADB:
		return fmt.Errorf("%w: %s: %s. Restore it from a backup, or move it and its -wal file away to start an empty one", store.ErrDamaged, s.path, err.Error())
	case kind == sqlite3.SQLITE_FULL || code == sqlite3.SQLITE_IOERR_SHMSIZE || errors.Is(err, syscall.ENOSPC):
		return fmt.Errorf("%w: the store %s cannot grow. What it holds is safe. Free some space; 'airlock prune' then frees more", ErrDiskFull, s.path)
	case code == sqlite3.SQLITE_IOERR_WRITE:
		// SQLite tells only ENOSPC apart from other reasons.
		return fmt.Errorf("%w, past a limit on the user's files, or failing: a write to the store %s was refused. What it holds is safe. Free some space, or check the disk", ErrDiskFull, s.path)
	case kind == sqlite3.SQLITE_BUSY || errors.Is(err, errBusy):
		return fmt.Errorf("the store %s is busy: %s for %v. Try again, or end that process", s.path, errBusy.Error(), patience)
	case ofFile || kind == sqlite3.SQLITE_IOERR || kind == sqlite3.SQLITE_CANTOPEN || kind == sqlite3.SQLITE_READONLY:
		return fmt.Errorf("the store %s cannot be used: %w", s.path, err)
	}
	return err
}
