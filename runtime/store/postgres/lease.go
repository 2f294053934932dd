package postgres

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"github.com/airlock/airlock/runtime/journal"
)

// renewal is a sixth of a lease, which lease_lasts sets.
const renewal = 5 * time.Second

// takeLease shows that the store is open, until it is closed or its process dies.
func (s *Store) takeLease(ctx context.Context) error {
	s.lease = 1 + rand.Int64N(math.MaxInt64)
	if err := s.renewLease(ctx); err != nil {
		return err
	}
	s.background.Go(func() {
		for due := time.Tick(renewal); ; {
			select {
			case <-due:
				_ = s.renewLease(context.Background()) // The next turn tries again.
			case <-s.life.Done():
				ctx, cancel := context.WithTimeout(context.Background(), renewal)
				defer cancel()
				_, _ = s.leasePool.Exec(ctx, `DELETE FROM leases WHERE id = $1`, s.lease) // Else it runs out.
				return
			}
		}
	})
	return nil
}

// renewLease also clears away those that have run out.
func (s *Store) renewLease(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*renewal)
	defer cancel()
	renew := func(ctx context.Context, t *tx) error {
		t.queue(`INSERT INTO lease_uptime VALUES (pg_postmaster_start_time(), now()) ON CONFLICT DO NOTHING`)
		t.queue(`INSERT INTO leases VALUES ($1, now()) ON CONFLICT (id) DO UPDATE SET renewed = now()`, s.lease)
		t.queue(`DELETE FROM leases WHERE id IN (SELECT id FROM leases WHERE NOT lease_lasts(renewed) FOR UPDATE SKIP LOCKED)`)
		return t.flush(ctx)
	}
	return s.persist(ctx, func() error { return s.try(ctx, s.leasePool, renew) })
}

// disown marks a run as interrupted, if it holds no claim and w is still its root's writer.
func (s *Store) disown(w journal.Writer) error {
	ctx, cancel := context.WithTimeout(s.life, renewal)
	defer cancel()
	return s.write(ctx, func(_ context.Context, t *tx) error {
		t.queue(lockRun, raw(w.Run))
		t.queue(`UPDATE runs SET lease = 0 WHERE name = $1 AND id = (SELECT run FROM records WHERE epoch = $2 AND NOT superseded)`, raw(w.Run), w.Epoch)
		return nil
	})
}
