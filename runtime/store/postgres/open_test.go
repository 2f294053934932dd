package postgres

import (
	"errors"
	"net/url"
	"strings"
	"testing"

	"github.com/airlock/airlock/internal/postgrestest"
	"github.com/airlock/airlock/runtime/internal/coordination"
	"github.com/airlock/airlock/runtime/store"
)

func TestBadURLIsExplainedWithoutItsPassword(t *testing.T) {
	for address, want := range map[string]string{
		"host=127.0.0.1 password=hunter2":                    "must begin with",
		"postgres://me:hunter2@127.0.0.1/db?sslmode=perhaps": "sslmode",
		"postgres://127.0.0.1/db?password=hunter2&port=high": "port",
		"postgres://me:hunter2@127.0.0.1:port/db":            "port",
		"postgres://me:hunter2%zz@127.0.0.1/db":              "percent-encoded",
		"postgres://me:12/hunter2@127.0.0.1/db":              "percent-encoded",
		"postgres://me:12?hunter2@127.0.0.1/db":              "percent-encoded",
		"postgres://me:12#hunter2@127.0.0.1/db":              "percent-encoded",
		"postgres://me:12@hunter2@127.0.0.1/db":              "percent-encoded",
		"postgres://127.0.0.1/db&password=hunter2":           "parameter of its own",
		"postgres://127.0.0.1/db;Password=hunter2":           "parameter of its own",
		"postgres://127.0.0.1/db password = hunter2":         "parameter of its own",
		"postgres://127.0.0.1/db?user=me?password=hunter2":   "separator",
		"postgres://127.0.0.1/db?user=me password = hunter2": "cannot parse",
	} {
		if _, err := parseURL(address); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s: got %v, want an error with %q and no password", address, err, want)
		}
	}
}

func TestPasswordComesFromTheURLOrTheEnvironment(t *testing.T) {
	address, err := url.Parse(postgrestest.URL(t))
	succeeds(t, err)
	password, _ := address.User.Password()
	t.Setenv("PGPASSWORD", password)
	address.User = url.User("airlock")
	openAt(t, address.String())
	for want, address := range map[string]string{
		"authentication failed": strings.Replace(address.String(), "airlock@", "airlock:hunter2@", 1),
		"TLS":                   strings.Replace(address.String(), "sslmode=disable", "sslmode=require&password=hunter2", 1),
	} {
		if _, err := Open(t.Context(), address, store.Options{}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("got %v, want an error with %q and no password", err, want)
		}
	}
}

func TestFormatIsSetUpOnceAndANewerOneRefused(t *testing.T) {
	database := postgrestest.URL(t)
	open := func() error {
		s, err := Open(t.Context(), database, store.Options{})
		if err != nil {
			return err
		}
		return s.Close()
	}
	first, second := inBackground(open), inBackground(open)
	running := openAt(t, database)
	succeeds(t, <-first, <-second, execute(t.Context(), running, `INSERT INTO airlock_formats VALUES ($1)`, format+1))
	for _, err := range []error{open(), coordination.Of(running).Announce(t.Context(), "topic")} {
		if !errors.Is(err, store.ErrNewer) {
			t.Errorf("got %v, want ErrNewer", err)
		}
	}
}

func TestWatchHearsOtherStoresAndItsOwnEnd(t *testing.T) {
	database, topic := postgrestest.URL(t), strings.Repeat("\x00 long ", 2000)
	s, other := openAt(t, database), openAt(t, database)
	changed, stop := coordination.Of(s).Watch(topic)
	defer stop()
	<-changed // the listener has connected
	unrelated, stopUnrelated := coordination.Of(s).Watch("another")
	defer stopUnrelated()
	succeeds(t, coordination.Of(other).Announce(t.Context(), topic))
	if <-changed; len(unrelated) > 0 {
		t.Error("another topic was woken")
	}
	succeeds(t, execute(t.Context(), other, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND query = 'LISTEN airlock'`))
	<-changed
	succeeds(t, s.Close())
	<-changed
	if err := coordination.Of(s).Announce(t.Context(), topic); !errors.Is(err, errClosed) {
		t.Errorf("got %v, want that the store is closed", err)
	}
}

func TestOpenDropsOldReceipts(t *testing.T) {
	database := postgrestest.URL(t)
	succeeds(t, execute(t.Context(), openAt(t, database), `INSERT INTO receipts VALUES (1, 2, now() - interval '2 days'), (2, 2, now())`))
	if n := numberFrom(t, openAt(t, database), `SELECT sum(book)::bigint FROM receipts WHERE book IN (1, 2)`); n != 2 {
		t.Errorf("the books that are left sum to %d, want only book 2", n)
	}
}
