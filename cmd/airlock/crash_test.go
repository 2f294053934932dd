//go:build unix

package main

import (
	"cmp"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/openai/openaitest"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/sqlite"
)

const (
	crashChildren = 30
	tokensPerCall = 110
)

var ferryLine = regexp.MustCompile(`Ferry \d+ leaves at \d+\.`)

// A tally is a server that counts each prompt, and says when so many have come.
type tally struct {
	*openaitest.Server
	reached chan struct{}

	mu    sync.Mutex
	calls int
	seen  map[string]int
}

func newTally(t *testing.T, signalAt int) *tally {
	s := &tally{reached: make(chan struct{}), seen: map[string]int{}}
	s.Server = openaitest.NewServer(t, func(request openaitest.Request) openaitest.Response {
		prompt := request.Messages[len(request.Messages)-1].Content
		s.mu.Lock()
		s.seen[prompt]++
		if s.calls++; s.calls == signalAt {
			close(s.reached)
		}
		s.mu.Unlock()
		return openaitest.Response{Content: fmt.Sprintf("1. soon | %q", ferryLine.FindString(prompt)), Usage: &host.TokenUsage{Prompt: tokensPerCall - 10, Completion: 10}}
	})
	return s
}

func (p *process) result(t *testing.T) (result abi.Result) {
	t.Helper()
	if err := cmp.Or(p.Wait(), abi.Decode(p.stdout.Bytes(), &result)); err != nil {
		t.Fatalf("%v:\n%s\n%.2000s", err, &p.stdout, &p.stderr)
	}
	return result
}

// AIRLOCK_KILLS sets the number of points.
func TestAKilledRunResumes(t *testing.T) {
	kills, err := strconv.Atoi(cmp.Or(os.Getenv("AIRLOCK_KILLS"), "2"))
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for i := range crashChildren {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".md")), fmt.Appendf(nil, "Ferry %d leaves at %d.", i, i%24), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	research := func(t *testing.T, task string, server *tally) *process {
		return start(t, "run", "research", "When does a ferry leave?", "--dir", dir, "--json", "--task", task, "--parallel", "4", "--model", "gpt-4", "--base-url", server.URL)
	}
	whole := research(t, t.TempDir(), newTally(t, 0)).result(t)
	if whole.Usage.Children != crashChildren || !whole.Evidence[0].Verified {
		t.Fatalf("the run that is not killed gives %+v", whole)
	}

	random := rand.New(rand.NewPCG(9, 9))
	for point := range kills {
		call, delay := 1+random.IntN(int(whole.Usage.ModelCalls)), time.Duration(random.IntN(4000))*time.Microsecond
		t.Run(fmt.Sprintf("%d: %s after call %d", point, delay, call), func(t *testing.T) {
			t.Parallel()
			server, task := newTally(t, call), t.TempDir()
			victim := research(t, task, server)
			<-server.reached
			time.Sleep(delay)
			_ = victim.Process.Kill()
			_ = victim.Wait()

			run, inFlight := inspectStore(t, task)
			got := start(t, "resume", run, "--json").result(t)
			bill := got.Usage
			if got.RunID, got.Usage = whole.RunID, whole.Usage; !reflect.DeepEqual(got, whole) {
				t.Errorf("got %+v, want %+v", got, whole)
			}
			server.Close()
			for prompt, times := range server.seen {
				if times > 1 && (times > 2 || !inFlight[prompt]) {
					t.Errorf("the server saw %d times: %q", times, prompt)
				}
			}
			if bill.ModelCalls != whole.Usage.ModelCalls+int64(len(inFlight)) || bill.TotalTokens-bill.EstimatedTokens != whole.Usage.TotalTokens ||
				bill.TotalTokens < int64(server.calls)*tokensPerCall || bill.Children != crashChildren {
				t.Errorf("%d calls were in flight, the server saw %d, and the bill is %+v", len(inFlight), server.calls, bill)
			}
			if replay := start(t, "replay", run); replay.Wait() != nil {
				t.Errorf("it does not replay: %s%s", &replay.stdout, &replay.stderr)
			}
			t.Logf("in flight: %d; seen again: %d", len(inFlight), server.calls-len(server.seen))
		})
	}
}

// inspectStore reads a task's run whole, and returns the prompts that have no reply.
func inspectStore(t *testing.T, task string) (run string, inFlight map[string]bool) {
	check := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(sharedHome, "store.db")
	kept, err := sqlite.Open(path, store.Options{})
	check(err)
	defer func() { check(kept.Close()) }()

	db, err := sql.Open("sqlite", path+"?_pragma=busy_timeout(10000)")
	check(err)
	var verdict string
	if check(cmp.Or(db.QueryRowContext(t.Context(), "PRAGMA integrity_check").Scan(&verdict), db.Close())); verdict != "ok" {
		t.Fatalf("SQLite says: %s", verdict)
	}

	runs, err := kept.Runs(t.Context(), store.Filter{Task: &task})
	if check(err); len(runs) != 1 || runs[0].Status == store.Running {
		t.Fatalf("the store lists %+v", runs)
	}
	records, err := kept.Records(t.Context(), runs[0].ID)
	check(err)
	inFlight = map[string]bool{}
	for _, record := range records {
		for frame, err := range kept.Frames(t.Context(), record.Writer) {
			if check(err); frame.Stake != nil && frame.Outcome == nil {
				request, err := abi.ParseRequest(frame.Intent.Request)
				check(err)
				inFlight[request.Messages[len(request.Messages)-1].Content] = true
			}
		}
	}
	return runs[0].ID, inFlight
}
