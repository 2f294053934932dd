// Package sqlite keeps runs and shared memory in one SQLite file, which several
// processes may use at once. Give the result of [Open] to the runtime's options
// as its journal. docs/store.md describes the format, the quotas and the faults.
package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	_ "modernc.org/sqlite" // the driver

	"github.com/airlock/airlock/runtime/store"
)

// A Store is an open store. It is safe for concurrent use.
type Store struct {
	path    string
	options store.Options
	format  int
	// writer has one connection, so that goroutines wait in the queue and not in SQLite's sleeping retries.
	writer, readers *sql.DB
	statements      statements
	// owner is locked for as long as the store is open, which shows that its runs are alive.
	owner   *flock.Flock
	queue   queue
	flusher flusher
	// done closes with the store.
	done   chan struct{}
	finish func()

	mu      sync.Mutex
	writing map[string]*openRun
}

// Open opens the store at path. It creates the file and its folder if need be,
// for the user alone, and brings an older format up to date.
func Open(path string, options store.Options) (*Store, error) {
	if min(options.JournalQuota, options.ArtifactQuota, options.MemoryQuota) < 0 {
		return nil, errors.New("a quota of the store cannot be negative")
	}
	s := &Store{path: path, writing: map[string]*openRun{}, options: store.Options{
		JournalQuota:  cmp.Or(options.JournalQuota, 4<<30),
		ArtifactQuota: cmp.Or(options.ArtifactQuota, 1<<30),
		MemoryQuota:   cmp.Or(options.MemoryQuota, 256<<20),
	}}
	s.done = make(chan struct{})
	s.finish = sync.OnceFunc(func() { close(s.done) })
	if err := s.open(); err != nil {
		_ = s.Close()
		return nil, s.explain(err)
	}
	return s, nil
}

func (s *Store) open() (err error) {
	if s.path, err = locate(s.path); err != nil {
		return err
	}
	// SQLite does not wait its turn for all that sets a file up.
	setup, err := s.lockSetup()
	if err != nil {
		return err
	}
	defer func() { _ = setup.Unlock() }()
	if err := s.prepareFiles(); err != nil {
		return err
	}
	s.writer, err = s.connect(1, "immediate", patience, "synchronous(NORMAL)", "checkpoint_fullfsync(1)", "secure_delete(FAST)", "foreign_keys(1)", "temp_store(MEMORY)", "journal_size_limit(16777216)")
	if err != nil {
		return err
	}
	if s.readers, err = s.connect(8, "deferred", patience, "query_only(1)"); err != nil {
		return err
	}
	if err := s.migrate(migrations); err != nil {
		return err
	}
	if err := s.statements.prepare(s.writer, s.readers); err != nil {
		return err
	}
	return s.becomeOwner()
}

func (s *Store) connect(connections int, lock string, wait time.Duration, pragmas ...string) (*sql.DB, error) {
	pragmas = append(pragmas, fmt.Sprintf("busy_timeout(%d)", wait.Milliseconds()))
	address := url.URL{
		Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(s.path), "/"),
		RawQuery: url.Values{"mode": {"rw"}, "_txlock": {lock}, "_pragma": pragmas}.Encode(),
	}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return db, nil
}

// Close closes the store. Its runs that have not ended then count as interrupted.
func (s *Store) Close() (err error) {
	s.finish()
	for _, db := range []*sql.DB{s.readers, s.writer} {
		if db != nil {
			err = errors.Join(err, db.Close())
		}
	}
	return s.explain(errors.Join(err, s.resign()))
}

// read runs look on one snapshot. It neither waits for writers nor holds them up.
func (s *Store) read(ctx context.Context, look func(*sql.Tx) error) error {
	err := s.transact(ctx, s.readers, look)
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

func (s *Store) transact(ctx context.Context, db *sql.DB, body func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return s.explain(err)
	}
	defer func() { _ = tx.Rollback() }()
	if err := body(tx); err != nil {
		return s.explain(err)
	}
	return s.explain(tx.Commit())
}

// eachRow calls visit for each row of a query.
func eachRow(tx *sql.Tx, visit func(*sql.Rows) error, query string, args ...any) error {
	rows, err := tx.Query(query, args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err := visit(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
