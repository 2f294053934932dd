package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store/internal/pack"
)

// Module implements [journal.Reader].
func (s *Store) Module(ctx context.Context, digest string) (module []byte, err error) {
	err = s.read(ctx, func(tx *sql.Tx) error {
		var code []byte
		err := tx.QueryRow(`SELECT code FROM modules WHERE digest = ?`, digest).Scan(&code)
		if errors.Is(err, sql.ErrNoRows) {
			return fmt.Errorf("%w: the module %q", journal.ErrNotFound, digest)
		} else if err != nil {
			return err
		}
		module, err = pack.Expand(0, code)
		return err
	})
	return module, err
}

// packModule compresses a module that the store lacks, before other writers have to wait for it.
func (s *Store) packModule(ctx context.Context, digest string, module []byte) ([]byte, error) {
	if digest == "" {
		return nil, nil
	}
	var kept bool
	err := s.readers.QueryRowContext(context.WithoutCancel(ctx), `SELECT EXISTS (SELECT 1 FROM modules WHERE digest = ?)`, digest).Scan(&kept)
	if err != nil || kept {
		return nil, s.explain(err)
	}
	return pack.Compress(0, module), nil
}

// keepModule stores a module, and charges a tenant for its first use of it.
func keepModule(tx *sql.Tx, tenant, digest string, module, code []byte) error {
	if digest == "" {
		return nil
	}
	var size sql.NullInt64
	var charged bool
	err := tx.QueryRow(`SELECT (SELECT length(code) FROM modules WHERE digest = ?1), EXISTS (SELECT 1 FROM module_uses WHERE digest = ?1 AND tenant = ?2)`,
		digest, tenant).Scan(&size, &charged)
	if err != nil || charged {
		return err
	}
	if !size.Valid {
		if code == nil { // it was pruned a moment ago
			code = pack.Compress(0, module)
		}
		if _, err := tx.Exec(`INSERT INTO modules VALUES (?, ?)`, digest, code); err != nil {
			return err
		}
		size.Int64 = int64(len(code))
	}
	if _, err := tx.Exec(`INSERT INTO module_uses VALUES (?, ?, ?)`, digest, tenant, size.Int64); err != nil {
		return err
	}
	_, err = tx.Exec(chargeTenant, tenant, size.Int64, 0)
	return err
}
