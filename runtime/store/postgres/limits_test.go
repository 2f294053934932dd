package postgres

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/airlock/airlock/internal/limittest"
	"github.com/airlock/airlock/internal/postgrestest"
	"github.com/airlock/airlock/runtime/store"
)

func TestLimits(t *testing.T) {
	config, err := parseURL("postgres://user@db.test/airlock")
	if err != nil {
		t.Fatal(err)
	}
	limittest.Pin(t, "store.connections", config.MaxConns)
	limittest.Pin(t, "store.connect", config.ConnConfig.ConnectTimeout)
	wait := time.Duration(limittest.Figure(t, "store.outage"))
	synctest.Test(t, func(t *testing.T) {
		s, start := &Store{life: t.Context()}, time.Now()
		err := s.persist(t.Context(), func() error { return passing{errors.New("down")} })
		if over := time.Since(start) - wait; !strings.Contains(fmt.Sprint(err), "after trying for 2m0s: down") || over < 0 || over > time.Second {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
	})
}

func TestASilentServerIsGivenUp(t *testing.T) {
	t.Parallel()
	// The system accepts a connection, and nobody answers on it.
	silent, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	succeeds(t, err)
	defer func() { _ = silent.Close() }()
	url := fmt.Sprintf("postgres://user@%s/airlock?sslmode=disable&connect_timeout=1", silent.Addr())
	if _, err := Open(t.Context(), url, store.Options{}); !strings.Contains(fmt.Sprint(err), "timeout") {
		t.Errorf("got %v", err)
	}
}

func TestLimitsOfAnOpenStore(t *testing.T) {
	s := openAt(t, postgrestest.URL(t))
	limittest.Pin(t, "store.journal", s.options.JournalQuota)
	limittest.Pin(t, "store.artifacts", s.options.ArtifactQuota)
	limittest.Pin(t, "store.memory", s.options.MemoryQuota)
	var stall string
	succeeds(t, s.write(t.Context(), func(ctx context.Context, t *tx) error {
		return t.row(ctx, `SHOW idle_in_transaction_session_timeout`).Scan(&stall)
	}))
	span, _ := time.ParseDuration(stall)
	limittest.Pin(t, "store.stall", span)
	var rule string
	if err := s.pool.QueryRow(t.Context(), `SELECT pg_get_functiondef('lease_lasts'::regproc)`).Scan(&rule); err != nil {
		t.Fatal(err)
	}
	seconds, _ := strconv.Atoi(regexp.MustCompile(`interval '(\d+) ?s`).FindStringSubmatch(rule)[1])
	limittest.Pin(t, "store.lease", time.Duration(seconds)*time.Second)
}
