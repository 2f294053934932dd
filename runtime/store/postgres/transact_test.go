package postgres

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/airlock/airlock/internal/postgrestest"
)

// increment's argument only marks the statement, for a relay.
const increment, marker = `UPDATE counter SET n = n + 1 WHERE $1::text IS NOT NULL`, "marked statement"

func openCounter(t *testing.T, url string) *Store {
	s := openAt(t, url)
	succeeds(t, execute(t.Context(), s, `CREATE TABLE counter AS SELECT 0 AS n`))
	return s
}

func wantCounter(t *testing.T, s *Store, want int64) {
	t.Helper()
	if got := numberFrom(t, s, `SELECT n FROM counter`); got != want {
		t.Errorf("the counter is at %d, want %d", got, want)
	}
}

// relay returns the URL of a faulty link to a database. The first
// message with the marker goes to mishap, which ends that connection.
func relay(t *testing.T, database string, mishap func(message []byte, client, server net.Conn)) string {
	address, err := url.Parse(database)
	listener, listenErr := net.Listen("tcp", "127.0.0.1:0")
	succeeds(t, err, listenErr)
	t.Cleanup(func() { _ = listener.Close() })
	target := address.Host
	var once sync.Once
	carry := func(client net.Conn) {
		defer func() { _ = client.Close() }()
		server, err := net.Dial("tcp", target)
		if err != nil {
			return
		}
		defer func() { _ = server.Close() }()
		go func() { _, _ = io.Copy(client, server); _ = client.Close() }()
		for buffer, struck := make([]byte, 1<<16), false; !struck; {
			n, err := client.Read(buffer)
			if bytes.Contains(buffer[:n], []byte(marker)) {
				once.Do(func() { struck = true })
			}
			if struck {
				mishap(buffer[:n], client, server)
			} else if _, writeErr := server.Write(buffer[:n]); err != nil || writeErr != nil {
				return
			}
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go carry(client)
		}
	}()
	address.Host = listener.Addr().String()
	return address.String()
}

func TestWriteIsAppliedOnceWhateverBecomesOfItsCommit(t *testing.T) {
	database := postgrestest.URL(t)
	direct := openCounter(t, database)
	for _, fate := range []string{"it is lost", "its answer is lost", "it arrives after the next try"} {
		t.Run(fate, func(t *testing.T) {
			succeeds(t, execute(t.Context(), direct, `UPDATE counter SET n = 0`))
			returned, delivered := make(chan bool), make(chan bool)
			s := openAt(t, relay(t, database, func(message []byte, client, server net.Conn) {
				defer close(delivered)
				switch fate {
				case "its answer is lost":
					_ = client.SetWriteDeadline(time.Unix(1, 0))
					_, _ = server.Write(message)
					awaitRow(t, direct, `SELECT FROM counter WHERE n > 0`)
				case "it arrives after the next try":
					_ = client.Close()
					<-returned
					_, _ = server.Write(message)
					awaitRow(t, direct, `SELECT FROM pg_stat_activity WHERE datname = current_database()
						AND (state = 'idle in transaction (aborted)' OR (SELECT n FROM counter) > 1)`)
				}
			}))
			hooks := 0
			err := s.write(t.Context(), func(_ context.Context, tx *tx) error {
				tx.queue(increment, marker)
				tx.afterCommit(func() { hooks++ })
				return nil
			})
			close(returned)
			<-delivered
			if wantCounter(t, direct, 1); err != nil || hooks != 1 {
				t.Errorf("got %v and %d calls after the commit, want one", err, hooks)
			}
		})
	}
}

func TestPausedWriterHoldsNobodyUp(t *testing.T) {
	t.Parallel()
	// Each pause lasts until the other writes have returned, so only the store can end it.
	check := func(t *testing.T, write func(database string, pause func()) error) {
		database := postgrestest.URL(t)
		s, paused, resume := openCounter(t, database+"&pool_max_conns=2"), make(chan bool), make(chan bool)
		done := inBackground(func() error { return write(database, sync.OnceFunc(func() { close(paused); <-resume })) })
		<-paused
		awaitRow(t, s, `SELECT FROM counter WHERE xmax::text <> '0'`)
		const writers = 12
		var all sync.WaitGroup
		var tries atomic.Int64
		for range writers {
			all.Go(func() {
				wantRefusal(t, "a write", s.write(t.Context(), func(ctx context.Context, tx *tx) error {
					tries.Add(1)
					return tx.exec(ctx, increment, "")
				}), nil)
			})
		}
		all.Wait()
		close(resume)
		succeeds(t, <-done)
		if wantCounter(t, s, writers+1); tries.Load() > writers*3/2 {
			t.Errorf("%d writes took %d tries, so those in line for a connection each waited out the lock", writers, tries.Load())
		}
	}
	var cases sync.WaitGroup // which mostly sleep, and so need not wait for a processor
	defer cases.Wait()
	cases.Go(func() {
		t.Run("between statements", func(t *testing.T) {
			check(t, func(database string, pause func()) error {
				return openAt(t, database).write(t.Context(), func(ctx context.Context, tx *tx) error {
					err := tx.exec(ctx, increment, "")
					pause()
					return err
				})
			})
		})
	})
	t.Run("within a message", func(t *testing.T) {
		check(t, func(database string, pause func()) error {
			s := openAt(t, relay(t, database, func(message []byte, _, server net.Conn) {
				begun, _, _ := bytes.Cut(message, []byte(marker))
				_, _ = server.Write(begun)
				pause()
			}))
			return s.write(t.Context(), func(_ context.Context, tx *tx) error {
				tx.queue(increment, "")
				tx.queue(`SELECT $1::text`, marker)
				return nil
			})
		})
	})
}

func TestDeadlockIsTriedAgain(t *testing.T) {
	t.Parallel()
	s := openCounter(t, postgrestest.URL(t)+"&deadlock_timeout=10ms")
	var bothHoldOne sync.WaitGroup
	bothHoldOne.Add(2)
	write := func(first, second int) func() error {
		meet := sync.OnceFunc(func() { bothHoldOne.Done(); bothHoldOne.Wait() })
		return func() error {
			return s.write(t.Context(), func(ctx context.Context, tx *tx) error {
				err := tx.exec(ctx, `SELECT pg_advisory_xact_lock($1)`, first)
				meet()
				tx.queue(`SELECT pg_advisory_xact_lock($1)`, second)
				tx.queue(increment, "")
				return err
			})
		}
	}
	other := inBackground(write(1, 2))
	succeeds(t, write(2, 1)(), <-other)
	wantCounter(t, s, 2)
}

func TestWriteIsAllOrNothing(t *testing.T) {
	s, refused := openCounter(t, postgrestest.URL(t)), errors.New("refused")
	outer, cancel := context.WithCancelCause(t.Context())
	for _, c := range []struct {
		name string
		then body
	}{
		{"the body fails", func(context.Context, *tx) error { return refused }},
		{"a nested write's error is ignored", func(ctx context.Context, _ *tx) error {
			_ = s.write(ctx, func(context.Context, *tx) error { return refused })
			return nil
		}},
		{"a statement's error is ignored", func(ctx context.Context, tx *tx) error {
			_ = tx.exec(ctx, `SELECT 1 / 0`)
			return nil
		}},
		{"the last statement fails", func(_ context.Context, tx *tx) error { tx.queue(`SELECT 1 / (n - 1) FROM counter`); return nil }},
		{"the caller cancels", func(context.Context, *tx) error { cancel(refused); return nil }},
	} {
		err := s.write(outer, func(ctx context.Context, t2 *tx) error {
			var seen int
			succeeds(t, execute(ctx, s, increment, ""), s.read(ctx, func(ctx context.Context, tx *tx) error {
				return tx.row(ctx, `SELECT n FROM counter`).Scan(&seen)
			}))
			if seen != 1 {
				t.Errorf("%s: a nested read saw %d, want 1", c.name, seen)
			}
			return c.then(ctx, t2)
		})
		if wantCounter(t, s, 0); !errors.Is(err, refused) && codeOf(err) != "22012" {
			t.Errorf("%s: got %v, want that error", c.name, err)
		}
	}
}
