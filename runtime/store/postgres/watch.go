package postgres

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/airlock/airlock/internal/wake"
)

type watchers struct {
	mu      sync.Mutex
	started bool
	board   wake.Board
}

// digestOf lets a topic have any length and any bytes.
func digestOf(topic string) string {
	sum := sha256.Sum256([]byte(topic))
	return hex.EncodeToString(sum[:16])
}

func (s coordinator) Announce(ctx context.Context, topic string) error {
	return s.write(ctx, func(_ context.Context, t *tx) error {
		t.announce(topic)
		return nil
	})
}

// announce takes effect with the commit.
func (t *tx) announce(topic string) { t.queue(`SELECT pg_notify('airlock', $1)`, digestOf(topic)) }

func (s coordinator) Watch(topic string) (changed <-chan struct{}, stop func()) {
	w := &s.watchers
	w.mu.Lock()
	defer w.mu.Unlock()
	changed, stop = w.board.Watch(digestOf(topic))
	if s.life.Err() != nil {
		w.board.Wake(digestOf(topic))
	} else if !w.started {
		w.started = true
		s.background.Go(s.keepListening)
	}
	return changed, stop
}

func (s *Store) keepListening() {
	defer s.watchers.board.WakeAll()
	for s.life.Err() == nil {
		s.listen(s.life)
		select {
		case <-time.After(250 * time.Millisecond):
		case <-s.life.Done():
		}
	}
}

// listen returns when its connection is lost.
func (s *Store) listen(ctx context.Context) {
	conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return
	}
	defer func() { _ = conn.Close(ctx) }()
	if _, err := conn.Exec(ctx, `LISTEN airlock`); err != nil {
		return
	}
	s.watchers.board.WakeAll()
	for {
		notice, err := conn.WaitForNotification(ctx)
		if err != nil {
			return
		}
		s.watchers.board.Wake(notice.Payload)
	}
}
