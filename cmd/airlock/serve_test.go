//go:build unix

package main

import (
	"bufio"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host/openai/openaitest"
	"github.com/airlock/airlock/internal/postgrestest"
	"github.com/airlock/airlock/internal/secret"
	"github.com/airlock/airlock/internal/temporaltest"
	"github.com/airlock/airlock/runtime/server"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/postgres"
)

// A serving is the real command, and a client of it.
type serving struct {
	*testing.T
	process    *exec.Cmd
	client     *http.Client
	url, token string
}

// startServing has a token only if the command printed one.
func startServing(t *testing.T, home string, args ...string) *serving {
	s := &serving{T: t, client: http.DefaultClient}
	s.process = exec.CommandContext(t.Context(), "airlock", append([]string{"serve", "--listen", "127.0.0.1:0", "--log-level", "warn"}, args...)...)
	s.process.Env, s.process.Stderr = []string{"AIRLOCK_HOME=" + home}, t.Output()
	stdout, err := s.process.StdoutPipe()
	if err != nil || s.process.Start() != nil {
		t.Fatal("the command did not start", err)
	}
	t.Cleanup(func() { _ = s.process.Wait() })
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if _, token, found := strings.Cut(lines.Text(), "once: "); found {
			s.token = token
		} else if s.url, found = strings.CutPrefix(lines.Text(), "Serving at "); found {
			return s
		}
	}
	t.Fatal("the command ended")
	return nil
}

func (s *serving) call(method, path, body string) (run server.Run) {
	s.Helper()
	request, _ := http.NewRequestWithContext(s.Context(), method, s.url+path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+s.token)
	response, err := s.client.Do(request)
	if err != nil {
		s.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	reply, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode >= http.StatusBadRequest || json.Unmarshal(reply, &run) != nil {
		s.Fatalf("%s %s: %s, %v: %s", method, path, response.Status, err, reply)
	}
	return run
}

func (s *serving) signal(signal os.Signal) error {
	if err := s.process.Process.Signal(signal); err != nil {
		return err
	}
	return s.process.Wait()
}

func chatRequest(prompt string) string {
	return fmt.Sprintf(`{"op":"chat","max_tokens":9,"messages":[{"role":"user","content":%q}]}`, prompt)
}

func TestServedRunsOutlastTheCommand(t *testing.T) {
	t.Parallel()
	var paid, hung atomic.Int32
	hanging := make(chan struct{}, 2)
	model := openaitest.NewServer(t, func(request openaitest.Request) openaitest.Response {
		if request.Messages[0].Content == "paid" {
			paid.Add(1)
		} else if hung.Add(1) <= 2 {
			hanging <- struct{}{}
			return openaitest.Response{Hang: true}
		}
		return openaitest.Response{Content: "yes"}
	})
	home, flags := t.TempDir(), []string{"--model", "gpt-4", "--base-url", model.URL, "--grace", "0s"}
	s := startServing(t, home, flags...)
	token := s.token
	s.call(http.MethodPut, "/v1/agents/mine", string(sender(abi.ImportModule, abi.RunExport, []string{
		chatRequest("paid"), `{"op":"ask","questions":["Go on?"]}`, chatRequest("slow"), `{"op":"finish","result":{"conclusion":"over"}}`,
	})))
	run := "/v1/runs/" + s.call(http.MethodPost, "/v1/runs", `{"agent":"mine","brief":{"goal":"Go"}}`).ID
	restart := func(signal os.Signal) {
		if err := s.signal(signal); (err == nil) != (signal == syscall.SIGTERM) {
			t.Fatalf("after %v: %v", signal, err)
		}
		if s = startServing(t, home, flags...); s.token != "" {
			t.Error("a second token was made")
		}
		s.token = token
	}

	asked := s.call(http.MethodGet, run+"?wait=2m", "")
	restart(os.Kill)
	s.call(http.MethodPost, run+"/answer", fmt.Sprintf(`{"question_id":%q,"answers":["yes"]}`, asked.QuestionID))
	<-hanging
	restart(os.Kill)
	<-hanging
	restart(syscall.SIGTERM)
	if got := s.call(http.MethodGet, run+"?wait=2m", ""); got.Status != abi.Done || got.Result.Conclusion != "over" || got.Attempts != 4 || paid.Load() != 1 {
		t.Errorf("got %+v after %d paid calls", got, paid.Load())
	}
}

func TestServeOverTLS(t *testing.T) {
	t.Parallel()
	// The test server is only the source of a certificate, and of a client that trusts it.
	lender := httptest.NewUnstartedServer(nil)
	lender.EnableHTTP2 = true
	lender.StartTLS()
	defer lender.Close()
	pair, home := lender.TLS.Certificates[0], t.TempDir()
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	file := filepath.Join(home, "both.pem")
	if err != nil || os.WriteFile(file, both, 0o600) != nil {
		t.Fatal("no certificate", err)
	}
	s := startServing(t, home, "--tls-cert", file, "--tls-key", file)
	s.client = lender.Client()
	if s.call(http.MethodGet, "/v1/tenant", ""); !strings.HasPrefix(s.url, "https://127.0.0.1:") {
		t.Errorf("it serves at %s", s.url)
	}
	if err := s.signal(os.Interrupt); err != nil {
		t.Error(err)
	}
}

func TestTheStoreAndTheClusterAreConcealed(t *testing.T) {
	t.Parallel()
	shared, err := postgres.Open(t.Context(), postgrestest.URL(t), store.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = shared.Close() }()
	s := &service{}
	s.store, s.models = shared, &modelFlags{}
	conceal := secret.NewRedactor(s.whereabouts(t.Context(), "localhost:7233")...)
	text := "the store " + shared.String() + " is gone, as are localhost:7233 and 127.0.0.1:7233, but not localhost"
	if got := conceal.Text(text); got != "the store [redacted] is gone, as are [redacted] and [redacted], but not localhost" {
		t.Errorf("got %s", got)
	}
}

func TestAClustersRunIsStoppedOnceItsGrantIsWithdrawn(t *testing.T) {
	t.Parallel()
	f := newFleet(t, temporaltest.NewServer(t).Address, postgrestest.URL(t), t.TempDir(), "10s")
	called, dropped := make(chan struct{}), make(chan struct{})
	var once sync.Once
	f.useModel(func(request openaitest.Request) {
		once.Do(func() {
			close(called)
			<-request.Context.Done()
			close(dropped)
		})
	})
	f.hire(1, 4)
	flags := []string{"--store", f.url, "--temporal", f.temporal, "--grace", "0s"}
	first := startServing(t, f.home, append(flags, "--allow", "Read")...)
	first.call(http.MethodPut, "/v1/agents/mine", string(sender(abi.ImportModule, abi.RunExport, []string{chatRequest("slow")})))
	run := "/v1/runs/" + first.call(http.MethodPost, "/v1/runs", `{"agent":"mine","brief":{"goal":"Go"},"allow":["Read"]}`).ID
	<-called
	if err := first.signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	second := startServing(t, f.home, flags...)
	second.token = first.token
	if got := second.call(http.MethodGet, run+"?wait=2m", ""); got.Reason != abi.Cancelled || got.Attempts != 1 || !strings.Contains(got.Result.Failure.Message, "Read") {
		t.Fatalf("got %+v", got)
	}
	select {
	case <-dropped:
	case <-time.After(time.Minute):
		t.Error("the worker went on with the run")
	}
}
