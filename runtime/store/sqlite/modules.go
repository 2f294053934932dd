package sqlite

import (
	"context"
	"database/sql"
	"errors"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/store/internal/pack"
	"github.com/airlock/airlock/runtime/store/internal/shelf"
)

// Module implements [journal.Reader].
func (s *Store) Module(ctx context.Context, digest string) (module []byte, err error) {
	err = s.read(ctx, func(tx *sql.Tx) error {
		var code []byte
		err := tx.QueryRow(`SELECT code FROM modules WHERE digest = ?`, digest).Scan(&code)
		if errors.Is(err, sql.ErrNoRows) {
			return shelf.NoModule(digest)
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
// If it did, it returns what the tenant then holds of its journal quota.
func keepModule(tx *sql.Tx, tenant, digest string, module, code []byte) (used abi.Size, err error) {
	if digest == "" {
		return 0, nil
	}
	var size sql.NullInt64
	var charged bool
	err = tx.QueryRow(`SELECT (SELECT length(code) FROM modules WHERE digest = ?1), EXISTS (SELECT 1 FROM module_uses WHERE digest = ?1 AND tenant = ?2)`,
		digest, tenant).Scan(&size, &charged)
	if err != nil || charged {
		return 0, err
	}
	if !size.Valid {
		if code == nil { // it was pruned a moment ago
			code = pack.Compress(0, module)
		}
		if _, err := tx.Exec(`INSERT INTO modules VALUES (?, ?)`, digest, code); err != nil {
			return 0, err
		}
		size.Int64 = int64(len(code))
	}
	if _, err := tx.Exec(`INSERT INTO module_uses VALUES (?, ?, ?)`, digest, tenant, size.Int64); err != nil {
		return 0, err
	}
	err = tx.QueryRow(chargeTenant, tenant, size.Int64, 0).Scan(&used, new(int64))
	return used, err
}

// releaseModule refunds a tenant for a module, if none of its runs and items has it.
func releaseModule(tx *sql.Tx, tenant, digest string) error {
	if digest == "" {
		return nil
	}
	return dropModules(tx, `digest = ?1 AND tenant = ?2`, `digest = ?1`, digest, tenant)
}

// dropModules deletes what is unused of some uses, and then of some modules.
func dropModules(tx *sql.Tx, uses, modules string, args ...any) error {
	unused := uses + `
		AND NOT EXISTS (SELECT 1 FROM items WHERE module = digest AND module != '' AND items.tenant = module_uses.tenant)
		AND NOT EXISTS (SELECT 1 FROM records CROSS JOIN runs ON run = runs.id WHERE module = digest AND runs.tenant = module_uses.tenant)`
	_, err := tx.Exec(`
		UPDATE tenants SET journal = journal - freed.bytes
			FROM (SELECT tenant, sum(bytes) AS bytes FROM module_uses WHERE `+unused+` GROUP BY tenant) AS freed WHERE name = freed.tenant;
		DELETE FROM module_uses WHERE `+unused+`;
		DELETE FROM modules WHERE `+modules+` AND digest NOT IN (SELECT digest FROM module_uses)`, args...)
	return err
}
