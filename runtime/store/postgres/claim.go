package postgres

import (
	"context"

	"github.com/airlock/airlock/runtime/internal/coordination"
)

// A claim is the right to write as one holder of a name. Its number is 0 where there is none.
type claim struct {
	run, name string
	number    int
}

// claimKey is the same for every Store of a database.
type claimKey struct{ database string }

func (s *Store) claimOf(ctx context.Context) claim {
	held, _ := ctx.Value(claimKey{s.name}).(claim)
	return held
}

// coordinator implements [coordination.Coordinator].
type coordinator struct{ *Store }

// withCoordinator is embedded under a private name, so that it is no part of the API.
type withCoordinator = coordination.Holder

func (s coordinator) Claim(ctx context.Context, run, name string) (fenced context.Context, number int, err error) {
	err = s.write(ctx, func(ctx context.Context, t *tx) error {
		t.queue(`SELECT pg_advisory_xact_lock(claim_lock($1, $2))`, run, name)
		return t.row(ctx, `INSERT INTO claims AS c VALUES ($1, $2, 1)
			ON CONFLICT (run, name) DO UPDATE SET number = c.number + 1, taken = now() RETURNING number`, run, name).Scan(&number)
	})
	if err != nil {
		return nil, 0, err
	}
	return context.WithValue(ctx, claimKey{s.name}, claim{run, name, number}), number, nil
}

func (s coordinator) Holds(ctx context.Context) (newest bool, err error) {
	held := s.claimOf(ctx)
	err = s.peek(ctx, func(ctx context.Context, t *tx) error {
		return t.row(ctx, `SELECT EXISTS (SELECT FROM claims WHERE run = $1 AND name = $2 AND number = $3)`, held.run, held.name, held.number).Scan(&newest)
	})
	return newest, err
}
