// Package postgrestest gives tests databases on a real PostgreSQL server, which it starts
// from the folder in AIRLOCK_CLUSTER_BIN. Without that a test is skipped, or fails if CI is
// true. The servers listen on loopback, and end with the test's process however it ends.
package postgrestest

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
)

const binVariable = "AIRLOCK_CLUSTER_BIN"

var shared = sync.OnceValues(func() (*Server, error) { return start(nil) })

// URL returns the address of an empty database, on a server that the process's tests share.
func URL(t testing.TB) string {
	t.Helper()
	requirePrograms(t)
	server, err := shared()
	if err != nil {
		t.Fatal(err)
	}
	name := server.create(t)
	t.Cleanup(func() {
		if err := server.exec("DROP DATABASE " + name + " WITH (FORCE)"); err != nil {
			t.Error(err)
		}
	})
	return server.urlOf(name)
}

// NewServer starts a server for one test. Each setting is a line of postgresql.conf.
// Unless one says "fsync = on", the server does not wait for the disk.
func NewServer(t testing.TB, settings ...string) *Server {
	t.Helper()
	requirePrograms(t)
	server, err := start(settings)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.remove)
	return server
}

// URL returns the address of a new, empty database.
func (s *Server) URL(t testing.TB) string {
	t.Helper()
	return s.urlOf(s.create(t))
}

// A Shutdown is a way to stop a server.
type Shutdown string

const (
	// Fast ends the sessions and writes a checkpoint.
	Fast Shutdown = "fast"
	// Immediate is a crash: the server recovers from its log.
	Immediate Shutdown = "immediate"
)

// Restart stops the server, and returns when it takes connections again at the same address.
func (s *Server) Restart(t testing.TB, how Shutdown) {
	t.Helper()
	if err := s.control("restart", "--mode", string(how)); err != nil {
		t.Fatal(err)
	}
}

// ServeTLS restarts the server with a certificate and its key, both in PEM.
func (s *Server) ServeTLS(t testing.TB, certificate, key []byte) {
	t.Helper()
	// The server's own user has to own the key.
	write := s.command("/bin/sh", "-c", `umask 077; cd data; cat >server.crt; cp server.crt server.key; echo "ssl = on" >>postgresql.auto.conf`)
	write.Stdin = bytes.NewReader(slices.Concat(certificate, key))
	if output, err := write.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	s.Restart(t, Fast)
}

func requirePrograms(t testing.TB) {
	t.Helper()
	const advice = "set " + binVariable + " to the folder that .ci/cluster prints"
	switch {
	case os.Getenv(binVariable) != "":
	case os.Getenv("CI") == "true":
		t.Fatal(advice)
	default:
		t.Skip(advice)
	}
}

func (s *Server) create(t testing.TB) (name string) {
	t.Helper()
	name = "test_" + strings.ToLower(rand.Text())
	if err := s.exec("CREATE DATABASE " + name); err != nil {
		t.Fatal(err)
	}
	return name
}

func (s *Server) urlOf(database string) string {
	return fmt.Sprintf("postgres://airlock:%s@127.0.0.1:%d/%s?sslmode=disable", s.password, s.port, database)
}

func (s *Server) exec(sql string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, s.urlOf("postgres"))
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	_, err = conn.Exec(ctx, sql)
	return err
}
