package viewer_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/host/openai"
	"github.com/airlock/airlock/host/openai/openaitest"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/internal/guesttest"
	"github.com/airlock/airlock/runtime/server"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/sqlite"
	"github.com/airlock/airlock/runtime/tenant"
)

// The tests share a browser and a server, which are slow to start. The first needs an empty store.
func TestInChromium(t *testing.T) {
	w := newWorld(t)
	t.Run("signing in", w.signIn)
	t.Run("watching a run and answering it", w.watchARunAndAnswerIt)
	t.Run("polling a run without events", w.pollARunWithoutEvents)
	t.Run("deciding approvals", w.decideApprovals)
	t.Run("cancelling and resuming", w.cancelAndResume)
	t.Run("stepping through frames", w.stepThroughFrames)
	t.Run("following memory and deciding proposals", w.followMemoryAndDecideProposals)
	t.Run("markup stays text", w.markupStaysText)
	t.Run("folding, filtering and paging a tree", w.foldFilterAndPageATree)
}

type world struct {
	browser    context.Context
	server     *httptest.Server
	url, token string
	memory     *memory.Memory
	// apart shares only the store with the server, as the command line does.
	apart  *runtime.Runtime
	puppet abi.Agent
	// held has a channel for each prompt that the model keeps waiting.
	held sync.Map
	// down makes the server fail, as a proxy does while it restarts.
	down atomic.Bool
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newWorld(t *testing.T) *world {
	w, dir := &world{browser: startChromium(t)}, t.TempDir()
	kept := must(sqlite.Open(filepath.Join(dir, "store.db"), store.Options{}))
	t.Cleanup(func() { _ = kept.Close() })
	w.memory = must(memory.New(kept.Memory(), memory.Options{}))
	options := runtime.Options{
		Model: must(openai.New(openai.Options{Model: "scripted", BaseURL: openaitest.NewServer(t, w.reply).URL})),
		Tools: append(w.memory.Tools(), echoTool), Journal: kept, CacheDir: filepath.Join(dir, "cache"),
	}
	start := func(options runtime.Options) *runtime.Runtime {
		airlock := must(runtime.New(options))
		w.puppet = must(airlock.Load(t.Context(), guesttest.Puppet(t)))
		w.puppet.Manifest.Name = "puppet"
		must(0, airlock.Register("puppet", w.puppet))
		must(0, airlock.Register("finish", must(airlock.Load(t.Context(), guesttest.Module(t, "modules/finish")))))
		return airlock
	}
	w.apart = start(options)
	t.Cleanup(w.apart.Close)

	options.Resolver = w
	served := must(server.New(server.Options{Store: kept, Runtime: options, Start: func(wired runtime.Options) (*tenant.Tenants, *runtime.Runtime, error) {
		owner := tenant.Tenant{Grants: runtime.Grants{Allow: []string{"Agent", "Echo"}}, Shared: []string{"*"}}
		tenants := must(tenant.New(tenant.Options{Store: kept, Tenants: []tenant.Tenant{owner}}, &wired))
		airlock := start(wired)
		tenants.Attach(airlock)
		return tenants, airlock, nil
	}}))
	w.server = httptest.NewServer(http.HandlerFunc(func(writer http.ResponseWriter, request *http.Request) {
		if w.down.Load() {
			writer.WriteHeader(http.StatusBadGateway)
		} else {
			http.StripPrefix("/under/a/prefix", served).ServeHTTP(writer, request)
		}
	}))
	t.Cleanup(func() {
		_ = served.Shutdown(t.Context())
		w.server.Close()
	})
	w.url = w.server.URL + "/under/a/prefix/"
	token, _, err := served.Tenants().Tokens().New(t.Context(), "", "tests")
	w.token = must(token, err)
	return w
}

func (w *world) Resolve(context.Context, string, string) (abi.Agent, error) { return w.puppet, nil }

func (w *world) List(context.Context, string) ([]abi.AgentDef, error) {
	return []abi.AgentDef{{Name: "puppet"}}, nil
}

func (w *world) reply(request openaitest.Request) openaitest.Response {
	if gate, held := w.held.Load(request.Messages[0].Content); held {
		select {
		case <-gate.(chan struct{}):
		case <-request.Context.Done():
		}
	}
	return openaitest.Response{Content: "I have read it."}
}

// hold returns a model call that gets its answer only after release.
func (w *world) hold() (call abi.Request, release func()) {
	prompt, gate := rand.Text(), make(chan struct{})
	w.held.Store(prompt, gate)
	return chat(prompt), func() { close(gate) }
}

func (w *world) ask(t *testing.T, method, path string, body any) (run server.Run) {
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), method, w.url+path, bytes.NewReader(must(json.Marshal(body)))))
	request.Header.Set("Authorization", "Bearer "+w.token)
	request.Header.Set("Content-Type", "application/json")
	request.Close = true // A test cuts the server's connections.
	response, err := w.server.Client().Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	if text := must(io.ReadAll(response.Body)); response.StatusCode >= 300 || json.Unmarshal(text, &run) != nil {
		t.Fatalf("%s: %s %s", path, response.Status, text)
	}
	return run
}

// start has the server run the puppet.
func (w *world) start(t *testing.T, request tenant.Request) (id string) {
	request.Agent = "puppet"
	return w.ask(t, http.MethodPost, "v1/runs", request).ID
}

func (w *world) result(t *testing.T, id string) abi.Result {
	return *w.ask(t, http.MethodGet, "v1/runs/"+id, nil).Result
}

// run records a whole run, without the server.
func (w *world) run(t *testing.T, agent abi.Agent, options runtime.RunOptions, brief abi.Brief) (id string) {
	t.Helper()
	result, err := w.apart.Run(t.Context(), agent, brief, options)
	if err != nil || !result.OK {
		t.Fatal(err, result.Failure)
	}
	return result.RunID
}

type echoArgs struct {
	Text   string `json:"text"`
	Copies int64  `json:"copies,omitempty"`
}

// echoTool gives its text back as a file that can be quoted.
var echoTool = host.Func("Echo", "Returns its text.", func(_ context.Context, args echoArgs) (host.Output, error) {
	return host.Output{ToolReply: abi.ToolReply{Text: args.Text}, Sources: []host.Source{{Name: "ferry.md", Line: 1, Text: args.Text}}}, nil
})
