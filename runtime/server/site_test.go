package server

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/host/openai"
	"github.com/airlock/airlock/host/openai/openaitest"
	"github.com/airlock/airlock/internal/postgrestest"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/internal/guesttest"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/postgres"
	"github.com/airlock/airlock/runtime/store/sqlite"
	"github.com/airlock/airlock/runtime/tenant"
)

const compileArgument = "compile-an-upload"

var onPostgres = os.Getenv("AIRLOCK_TEST_STORE") == "postgres"

func init() {
	if len(os.Args) == 2 && os.Args[1] == compileArgument {
		tenant.Compile()
	}
}

const (
	finish = `{"op":"finish","result":{"conclusion":"ok"}}`
	ask    = `{"op":"ask","questions":["Which one?"]}`
	send   = `{"op":"tool","name":"send","args":{"to": "<ann>"}}`
	// held is a prompt that the model answers only after [site.release].
	held = "held"
)

func chat(prompt string) string {
	return fmt.Sprintf(`{"op":"chat","max_tokens":20,"messages":[{"role":"user","content":%q}]}`, prompt)
}

var sharedAgents = map[string][]string{
	"quick":  {finish},
	"talker": {chat("first"), chat("second"), finish},
	"slow":   {chat("first"), chat(held), finish},
	"asker":  {chat("first"), ask, ask, finish},
	"ponder": {ask, chat(held), ask, finish},
	"mailer": {send, send, finish},
	"parent": {`{"op":"delegate","tasks":[{"agent":"slow","brief":{"goal":"wait"}}]}`, finish},
	"sender": {send, finish},
	"crowd":  {`{"op":"delegate","tasks":[` + strings.Repeat(`,{"agent":"sender","brief":{"goal":"send"},"allow":["send"]}`, maxListed+3)[1:] + `]}`, finish},
	"busy": {
		chat("first"), `{"op":"log","text":"a step"}`, `{"op":"save","name":"page.html","text":"<script>alert(1)</script>"}`,
		`{"op":"tool","name":"MemoryWrite","args":{"key":"private-fact","text":"a fact","layer":"long","scope":"global"}}`,
		`{"op":"tool","name":"MemoryWrite","args":{"key":"private-note","text":"a note","layer":"working"}}`,
		`{"op":"spawn","tasks":[{"agent":"mailer","brief":{"goal":"send"},"allow":["send"]}]}`, ask,
		`{"op":"finish","result":{"conclusion":"ok","evidence":[{"source":"note","quote":"ferry"}]}}`,
	},
	"chatty": slices.Concat([]string{chat(held)}, slices.Repeat([]string{`{"op":"log","text":"step","detail":"` + strings.Repeat("x", 4000) + `"}`}, 200), []string{finish}),
}

// A site is what outlasts a server: a store's file, a model and a tool.
type site struct {
	*testing.T
	path    string
	model   *openaitest.Server
	release func()
	tenants []tenant.Tenant
	tokens  map[string]string
	log     lockedBuffer

	mu     sync.Mutex
	counts map[string]int
}

func newSite(t *testing.T) *site {
	t.Parallel()
	released := make(chan struct{})
	s := &site{T: t, path: filepath.Join(t.TempDir(), "store.db"), counts: map[string]int{}, tokens: map[string]string{}}
	if onPostgres {
		s.path = postgrestest.URL(t)
	}
	s.release = sync.OnceFunc(func() { close(released) })
	s.model = openaitest.NewServer(t, func(request openaitest.Request) openaitest.Response {
		prompt := request.Messages[0].Content
		if s.note(prompt); prompt == held {
			select {
			case <-released:
			case <-request.Context.Done():
			}
		}
		return openaitest.Response{Content: "yes", Usage: &host.TokenUsage{Prompt: 10, Completion: 1}}
	})
	grants := runtime.Grants{Allow: []string{"Agent", "MemoryRead", "MemoryWrite", "send"}}
	for _, name := range []string{"ann", "bob"} {
		s.tenants = append(s.tenants, tenant.Tenant{Name: name, Grants: grants, Shared: []string{"*"}})
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%.6000s", s.log.String())
		}
	})
	return s
}

func (s *site) note(what string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts[what]++
}

// count says how often the model has had a prompt, or "send" has been called.
func (s *site) count(what string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counts[what]
}

func (s *site) until(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("waited in vain until %s", what)
		}
	}
}

func (s *site) untilHeld(calls int) {
	s.Helper()
	s.until("the model has the call", func() bool { return s.count(held) >= calls })
}

func (s *site) open() store.Store {
	var kept store.Store
	if onPostgres {
		kept = must(postgres.Open(s.Context(), s.path, store.Options{}))
	} else {
		kept = must(sqlite.Open(s.path, store.Options{}))
	}
	s.Cleanup(func() { _ = kept.Close() })
	return kept
}

// A process is one server on a site.
type process struct {
	*Server
	site *site
	url  string
	// stop shuts it down, and closes its store.
	stop func()
}

func (s *site) start(options Options) *process {
	options.Store, options.Logger = s.open(), slog.New(slog.NewTextHandler(&s.log, nil))
	options.Tenants = tenant.Options{Tenants: s.tenants, Compiler: tenant.Compiler{Command: []string{must(os.Executable()), compileArgument}}}
	shared := &shelfOfAgents{}
	options.Runtime.Model, options.Runtime.Resolver = must(openai.New(openai.Options{Model: "gpt-4", BaseURL: s.model.URL})), shared
	options.Runtime.Tools = append(must(memory.New(options.Store.Memory(), memory.Options{})).Tools(),
		host.Func("send", "Sends a letter.", func(context.Context, struct {
			To string `json:"to"`
		}) (string, error) {
			s.note("send")
			return "sent", nil
		}))
	plain := options
	options.Start = func(wired runtime.Options) (tenants *tenant.Tenants, _ *runtime.Runtime, err error) {
		tenants, shared.runtime, err = plain.start(wired)
		return tenants, shared.runtime, err
	}
	return s.serve(must(New(options)))
}

func (s *site) serve(server *Server) *process {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(ctx, listener) })
	p := &process{Server: server, site: s, url: "http://" + listener.Addr().String(), stop: func() {
		cancel()
		serving.Wait()
		_ = server.store.Close()
	}}
	s.Cleanup(p.stop)
	return p
}

// crash leaves the store as the death of the process would.
func (p *process) crash() {
	_ = p.store.Close()
	p.stop()
}

func (p *process) as(name string) client {
	s := p.site
	if s.tokens[name] == "" {
		var err error
		if s.tokens[name], _, err = p.tenants.Tokens().New(s.Context(), name, ""); err != nil {
			s.Fatal(err)
		}
	}
	return client{site: s, url: p.url, token: s.tokens[name]}
}

type shelfOfAgents struct{ runtime *runtime.Runtime }

func (a *shelfOfAgents) Resolve(ctx context.Context, _, name string) (abi.Agent, error) {
	if sharedAgents[name] == nil {
		return abi.Agent{}, abi.NotFound
	}
	agent, err := a.runtime.Load(ctx, guesttest.Sender(sharedAgents[name]...))
	agent.Manifest.Name = name
	return agent, err
}

func (*shelfOfAgents) List(context.Context, string) (defs []abi.AgentDef, _ error) {
	for name := range sharedAgents {
		defs = append(defs, abi.AgentDef{Name: name})
	}
	return defs, nil
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// order is the body that starts a shared agent, with further members.
func order(agent string, more ...string) string {
	return fmt.Sprintf(`{"agent":%q,"brief":{"goal":"Go"}%s}`, agent, strings.Join(append([]string{""}, more...), ","))
}

func show(value any) string { return string(must(json.Marshal(value))) }
