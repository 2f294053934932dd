package sqlite

import (
	"context"
	"database/sql"
	"time"
)

func hourOf(t time.Time) int64 { return t.Unix() / 3600 }

// Spent implements [store.Store].
func (s *Store) Spent(ctx context.Context, tenant string, since time.Time) (tokens int64, err error) {
	err = s.read(ctx, func(tx *sql.Tx) error {
		return tx.QueryRow(`SELECT ifnull(sum(tokens), 0) FROM spending WHERE tenant = ? AND hour >= ?`, tenant, hourOf(since)).Scan(&tokens)
	})
	return tokens, err
}

// spend charges a tenant for a record's step from before to after. A frame
// counts in the hour of its first stake, so no hour gets another's refund.
func (s *Store) spend(tx *sql.Tx, tenant string, before progress, after *progress) error {
	hour := before.Hour
	if before.Stake == nil {
		hour = hourOf(time.Now())
	}
	if after.Hour = 0; after.Stake != nil {
		after.Hour = hour
	}
	tokens := after.spent().TotalTokens - before.spent().TotalTokens
	if tokens == 0 {
		return nil
	}
	_, err := tx.Stmt(s.statements.spend).Exec(tenant, hour, tokens)
	return err
}
