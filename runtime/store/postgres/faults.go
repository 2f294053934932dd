package postgres

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
)

// patience is for how long a call tries again.
const patience = 2 * time.Minute

const (
	codeSuperseded  = "AL001"
	codeNewer       = "AL002"
	codeReadOnly    = "25006"
	codeLockTimeout = "55P03"
	codeStartingUp  = "57P03"
)

// codeOf returns the SQLSTATE of an error, or "" if the server did not send it.
func codeOf(err error) string {
	if fault, ok := errors.AsType[*pgconn.PgError](err); ok {
		return fault.Code
	}
	return ""
}

// A passing fault may be gone at the next try.
type passing struct{ error }

func (p passing) Unwrap() error { return p.error }

func passes(code string) bool {
	switch code {
	case "40001", "40P01", codeLockTimeout: // a conflict with another transaction
		return true
	case "57P01", "57P02", codeStartingUp, codeReadOnly, "53300": // a restart, a failover, or no free connection
		return true
	}
	return strings.HasPrefix(code, "08")
}

// persist calls try until it ends in something other than a passing fault.
func (s *Store) persist(ctx context.Context, try func() error) error {
	var since time.Time
	for pause := 2 * time.Millisecond; s.life.Err() == nil; pause = min(2*pause, 500*time.Millisecond) {
		err := try()
		fault, passes := err.(passing) //nolint:errorlint // a wrapped one has had its tries
		switch {
		case !passes:
			return err
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case since.IsZero():
			since = time.Now()
		case time.Since(since) > patience:
			return s.unusable(fmt.Errorf("after trying for %v: %w", patience, fault.error))
		}
		select {
		case <-time.After(pause/2 + rand.N(pause)):
		case <-s.life.Done():
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return errClosed
}

// evictStalled ends the writes of processes that stopped in the middle of a message,
// where the server's own timeout does not run. They try again when they wake.
// It uses the connection that waited, since all in line for another would wait as long.
func evictStalled(ctx context.Context, conn *pgx.Conn) {
	_, _ = conn.Exec(ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE datname = current_database() AND usename = session_user AND wait_event IN ('ClientRead', 'ClientWrite')
			AND state_change < clock_timestamp() - interval '4s'
			AND pid IN (SELECT pid FROM pg_locks WHERE relation = 'receipts'::regclass AND mode = 'RowExclusiveLock')`)
}

// explain gives an error of the server its cause.
func (s *Store) explain(err error) error {
	switch codeOf(err) {
	case "":
		return err
	case codeSuperseded:
		return journal.ErrSuperseded
	case codeNewer:
		return s.tooNew()
	}
	return s.unusable(err)
}

func (s *Store) unusable(cause error) error {
	return fmt.Errorf("the store %s cannot be used: %w", s.name, cause)
}

func (s *Store) tooNew() error {
	return fmt.Errorf("%w: this one reads up to format %d, and %s is past that. Upgrade Airlock, or use another database", store.ErrNewer, format, s.name)
}
