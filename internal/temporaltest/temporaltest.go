// Package temporaltest gives tests Temporal's development server, which it starts from
// the folder in AIRLOCK_CLUSTER_BIN. Without that a test is skipped, or fails if CI is true.
// The servers listen on loopback, and end with the test's process however it ends.
package temporaltest

import (
	"bytes"
	"log/slog"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
)

// leashScript kills its command when its standard input ends.
const leashScript = `"$@" & read -r line; kill -9 $!; wait`

// A Server is a running Temporal.
type Server struct {
	// Address stays the same over a restart.
	Address string
	args    []string
	kill    func()
}

var shared struct {
	sync.Mutex
	*Server
}

// Address returns that of a server which the process's tests share. Give each test a queue of its own.
func Address(t testing.TB) string {
	t.Helper()
	shared.Lock()
	defer shared.Unlock()
	if shared.Server == nil {
		shared.Server = start(t)
	}
	return shared.Address
}

// NewServer starts a server for one test, with its state in a file.
func NewServer(t testing.TB) *Server {
	t.Helper()
	s := start(t, "--db-filename", filepath.Join(t.TempDir(), "temporal.db"))
	t.Cleanup(func() { s.kill() })
	return s
}

// Restart kills the server, leaves it down for a while, and returns when it answers again.
func (s *Server) Restart(t testing.TB, down time.Duration) {
	t.Helper()
	s.kill()
	time.Sleep(down)
	s.run(t)
}

func start(t testing.TB, args ...string) *Server {
	t.Helper()
	const advice = "set AIRLOCK_CLUSTER_BIN to the folder that .ci/cluster prints"
	bin := os.Getenv("AIRLOCK_CLUSTER_BIN")
	if bin == "" && os.Getenv("CI") == "true" {
		t.Fatal(advice)
	} else if bin == "" {
		t.Skip(advice)
	}
	port := freePort()
	s := &Server{Address: "127.0.0.1:" + port, args: append([]string{
		"-c", leashScript, "leash", filepath.Join(bin, "temporal"), "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port, "--log-level", "error",
	}, args...)}
	s.run(t)
	return s
}

// freePort stays below those that the system hands out, so that nothing takes it during a restart.
func freePort() string {
	for {
		port := strconv.Itoa(10000 + rand.N(5000))
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			_ = listener.Close()
			return port
		}
	}
}

func (s *Server) run(t testing.TB) {
	t.Helper()
	var output bytes.Buffer
	server := exec.Command("/bin/sh", s.args...)
	server.Stdout, server.Stderr = &output, &output
	leash, err := server.StdinPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	s.kill = sync.OnceFunc(func() {
		_ = leash.Close()
		_ = server.Wait()
	})
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if err = s.ask(t); err == nil {
			return
		}
		if time.Now().After(deadline) {
			s.kill()
			t.Fatalf("Temporal did not start: %v\n%s", err, &output)
		}
	}
}

func (s *Server) ask(t testing.TB) error {
	temporal, err := client.DialContext(t.Context(), client.Options{HostPort: s.Address, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
	if err != nil {
		return err
	}
	defer temporal.Close()
	_, err = temporal.WorkflowService().DescribeNamespace(t.Context(), &workflowservice.DescribeNamespaceRequest{Namespace: "default"})
	return err
}
