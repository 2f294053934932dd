package postgres

import (
	"context"
	"errors"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/airlock/airlock/runtime/store/internal/pack"
	"github.com/airlock/airlock/runtime/store/internal/shelf"
)

// Module implements [journal.Reader].
func (s *Store) Module(ctx context.Context, digest string) ([]byte, error) {
	var code []byte
	err := s.lookUp(ctx, func(ctx context.Context, t *tx) error {
		return t.row(ctx, `SELECT code FROM modules WHERE digest = $1`, raw(digest)).Scan(&code)
	})
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, shelf.NoModule(digest)
	} else if err != nil {
		return nil, err
	}
	module, err := pack.Expand(0, code)
	return module, s.diagnose(err)
}

// packModule compresses a module that the store lacks before a write begins. One
// that it has is compressed only if it turns out to have been pruned meanwhile.
func packModule(module []byte, kept bool) func() []byte {
	code := sync.OnceValue(func() []byte { return pack.Compress(0, module) })
	if !kept {
		code()
	}
	return code
}

// keepModule stores a module, and charges a tenant for its first use of it, which it reports.
func keepModule(ctx context.Context, t *tx, tenant raw, digest string, code func() []byte) (first bool, err error) {
	if digest == "" {
		return false, nil
	}
	var kept, used bool
	t.queue(`SELECT pg_advisory_xact_lock_shared(module_lock($1))`, raw(digest))
	err = t.row(ctx, `SELECT EXISTS (SELECT FROM modules WHERE digest = $1), EXISTS (SELECT FROM module_uses WHERE digest = $1 AND tenant = $2)`,
		raw(digest), tenant).Scan(&kept, &used)
	switch {
	case err != nil || used:
		return false, err
	case code == nil:
		return false, shelf.NoModule(digest)
	case !kept:
		t.queue(`INSERT INTO modules VALUES ($1, $2) ON CONFLICT DO NOTHING`, raw(digest), code())
	}
	t.queue(`WITH added AS (INSERT INTO module_uses SELECT digest, $2, length(code) FROM modules WHERE digest = $1 ON CONFLICT DO NOTHING RETURNING bytes)
		SELECT add_holding($2, 0, bytes, 0) FROM added`, raw(digest), tenant)
	return true, nil
}
