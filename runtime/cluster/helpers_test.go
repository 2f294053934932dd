package cluster_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/openai"
	"github.com/airlock/airlock/host/openai/openaitest"
	"github.com/airlock/airlock/internal/postgrestest"
	"github.com/airlock/airlock/internal/temporaltest"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/cluster"
	"github.com/airlock/airlock/runtime/internal/guesttest"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/postgres"
)

const tokensPerCall = 30

var sharedCache string

func TestMain(m *testing.M) {
	sharedCache = must(os.MkdirTemp("", "airlock-test-"))
	defer func() { _ = os.RemoveAll(sharedCache) }()
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A world is one cluster, with a model that repeats its prompt. The first
// prompt of each text that begins with "hold" waits to be released.
type world struct {
	t       *testing.T
	url     string
	options cluster.Options
	store   *postgres.Store
	model   *openaitest.Server
	// held gets each request that waits.
	held chan heldCall

	mu   sync.Mutex
	seen map[string]int
}

type heldCall struct {
	text    string
	closed  <-chan struct{}
	release func()
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, url: postgrestest.URL(t), held: make(chan heldCall, 100), seen: map[string]int{}}
	w.options = cluster.Options{Address: temporaltest.Address(t), Queue: rand.Text(), Logger: slog.New(slog.NewTextHandler(t.Output(), nil))}
	w.store = w.openStore()
	w.model = openaitest.NewServer(t, func(request openaitest.Request) openaitest.Response {
		text := request.Messages[0].Content
		if w.note(text) == 1 && strings.HasPrefix(text, "hold") {
			released, release := context.WithCancel(request.Context)
			w.held <- heldCall{text, request.Context.Done(), release}
			<-released.Done()
		}
		return openaitest.Response{Content: text, Usage: &host.TokenUsage{Prompt: tokensPerCall - 20, Completion: 20}}
	})
	return w
}

func (w *world) note(text string) (times int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.seen[text]++
	return w.seen[text]
}

func (w *world) wantSeen(times int, texts ...string) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, text := range texts {
		if w.seen[text] != times {
			w.t.Errorf("%q came %d times, want %d", text, w.seen[text], times)
		}
	}
}

func (w *world) openStore() *postgres.Store {
	opened := must(postgres.Open(w.t.Context(), w.url, store.Options{}))
	w.t.Cleanup(func() { _ = opened.Close() })
	return opened
}

// A node is what one process would have.
type node struct {
	*cluster.Runtime
	puppet abi.Agent
	store  *postgres.Store
	// stop returns once a worker has handed its instances over.
	stop func()
}

func (w *world) node(options runtime.Options) *node {
	connection := w.options
	connection.Store = w.openStore()
	c := must(cluster.Connect(w.t.Context(), connection))
	w.t.Cleanup(func() { _ = c.Close() })
	options.CacheDir = sharedCache
	n := &node{Runtime: must(c.NewRuntime(options)), store: connection.Store}
	w.t.Cleanup(n.Close)
	n.puppet = must(n.Load(w.t.Context(), guesttest.Puppet(w.t)))
	if err := n.Register("puppet", n.puppet); err != nil {
		w.t.Fatal(err)
	}
	return n
}

func (w *world) worker(work cluster.WorkOptions, tools ...host.Tool) *node {
	return w.workerWith(work, runtime.Options{Tools: tools})
}

func (w *world) workerWith(work cluster.WorkOptions, options runtime.Options) *node {
	options.Model = must(openai.New(openai.Options{Model: "gpt-4", BaseURL: w.model.URL}))
	n := w.node(options)
	ctx, cancel := context.WithCancel(context.Background())
	ready, ended := make(chan struct{}), make(chan error, 1)
	work.Ready, work.Grace = func() { close(ready) }, cmp.Or(work.Grace, time.Millisecond)
	go func() { ended <- n.Work(ctx, work) }()
	select {
	case <-ready:
	case err := <-ended:
		w.t.Fatal(err)
	}
	n.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			w.t.Error(err)
		}
	})
	w.t.Cleanup(n.stop)
	return n
}

// start returns a function that waits for the run's result.
func (n *node) start(ctx context.Context, options runtime.RunOptions, steps ...any) func() (abi.Result, error) {
	result := sync.OnceValues(func() (abi.Result, error) { return n.Run(ctx, n.puppet, guesttest.Script(steps...), options) })
	go result() //nolint:errcheck // The caller reads it.
	return result
}

// finished wants a run that ended well, replays, and left nothing open but its root's report.
func (w *world) finished(n *node, wait func() (abi.Result, error)) abi.Result {
	w.t.Helper()
	result, err := wait()
	if err != nil || !result.OK {
		w.t.Fatalf("got %v and %+v", err, result)
	}
	w.wantTidy(n, result)
	return result
}

func (w *world) wantTidy(n *node, result abi.Result) {
	w.t.Helper()
	if _, err := n.Replay(w.t.Context(), result.RunID, runtime.ReplayOptions{}); err != nil {
		w.t.Errorf("the run does not replay: %v", err)
	}
	// A worker that dies between a reservation and its stake leaves an estimate in the ledger alone.
	run := must(w.store.Run(w.t.Context(), result.RunID))
	if extra := result.Usage.TotalTokens - run.Usage.TotalTokens; run.Status != result.Status || extra < 0 || extra > result.Usage.EstimatedTokens {
		w.t.Errorf("the store has %+v, and the result %s with %+v", run, result.Status, result.Usage)
	}
	if balance, err := w.store.Ledger().Balance(w.t.Context(), result.RunID+"/0"); err == nil {
		w.t.Errorf("the run's account is still open: %+v", balance)
	}
}

func (w *world) wantOnlyRootsReports(count int) {
	w.t.Helper()
	eventually(w.t, "the letters are gone", func() bool {
		var left []store.Item
		for _, kind := range []string{"spec", "stop", "question", "answer", "report", "approval"} {
			left = append(left, must(w.store.Items(w.t.Context(), store.ItemFilter{Kind: "cluster." + kind}))...)
		}
		return len(left) == count
	})
}

// records are those of the newest run.
func (w *world) records() []journal.Record {
	return must(w.store.Records(w.t.Context(), must(w.store.Runs(w.t.Context(), store.Filter{Limit: 1}))[0].ID))
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came to pass that %s", what)
		}
	}
}

func allow(grants ...string) runtime.RunOptions { return runtime.RunOptions{Allow: grants} }

func chat(text string) abi.Request {
	return abi.Request{Op: abi.OpChat, Chat: abi.Chat{Messages: []abi.Message{{Role: abi.RoleUser, Content: text}}, MaxTokens: 20}}
}

func task(steps ...any) abi.Task {
	return abi.Task{Agent: "puppet", Brief: guesttest.Script(steps...), Allow: []string{"*"}}
}

func delegate(tasks ...abi.Task) abi.Request { return abi.Request{Op: abi.OpDelegate, Tasks: tasks} }

func spawn(tasks ...abi.Task) abi.Request { return abi.Request{Op: abi.OpSpawn, Tasks: tasks} }

func useTool(name string) string { return `{"op":"tool","name":"` + name + `","args":{}}` }

const (
	wait      = `{"op":"wait"}`
	askColour = `{"op":"ask","questions":["Which colour?"]}`
)

func reply[T any](t *testing.T, result abi.Result, step int) T {
	t.Helper()
	value, refusal := guesttest.Reply[T](t, result, step)
	if refusal != nil {
		t.Fatalf("step %d was refused: %v", step, refusal)
	}
	return value
}

func wantFailure(t *testing.T, result abi.Result, reason abi.Reason, mention string) {
	t.Helper()
	if f := result.Failure; f == nil || f.Reason != reason || !strings.Contains(f.Message, mention) {
		t.Errorf("got %s and the failure %v, want %s with %q", result.Status, f, reason, mention)
	}
}
