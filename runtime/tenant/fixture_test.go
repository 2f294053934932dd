package tenant

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/openai"
	"github.com/airlock/airlock/host/openai/openaitest"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/internal/wasm"
	"github.com/airlock/airlock/runtime/internal/wasmtest"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/sqlite"
)

func TestMain(m *testing.M) {
	switch strings.Join(os.Args[1:], " ") {
	case "compile":
		Compile()
	case "tell the environment":
		_ = json.NewEncoder(os.Stdout).Encode(verdict{Refusal: "the secret is <" + os.Getenv("TEST_SECRET") + ">"})
	default:
		m.Run()
	}
}

func self(t testing.TB, args ...string) []string {
	t.Helper()
	path, err := os.Executable()
	must(t, err)
	return append([]string{path}, args...)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantRefusal(t testing.TB, err error, cause Cause, text string) {
	t.Helper()
	if !errors.Is(err, cause) || !strings.Contains(err.Error(), text) {
		t.Fatalf("the error is %v, want %s with %q", err, cause, text)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came true that %s", what)
		}
	}
}

// callTokens is what each model call of a site takes.
const callTokens = 700

// A site is what outlasts a process: a home, a model server, a clock and perhaps a ledger.
type site struct {
	t      *testing.T
	dir    string
	model  *openaitest.Server
	ledger ledger.Ledger
	// open replaces SQLite.
	open  func() (store.Store, ledger.Ledger)
	began time.Time
	ahead atomic.Int64
}

func newSite(t *testing.T) *site {
	return &site{t: t, dir: t.TempDir(), began: time.Now(), model: openaitest.NewServer(t, func(openaitest.Request) openaitest.Response {
		return openaitest.Response{Content: "ok", Usage: &host.TokenUsage{Prompt: callTokens - 10, Completion: 10}}
	})}
}

func (s *site) now() time.Time { return s.began.Add(time.Duration(s.ahead.Load())) }

// A process serves a site's tenants.
type process struct {
	*Tenants
	t     *testing.T
	store store.Store
}

func (s *site) start(options Options, run runtime.Options) *process {
	s.t.Helper()
	var err error
	if run.Ledger = s.ledger; s.open != nil {
		options.Store, run.Ledger = s.open()
	} else {
		options.Store, err = sqlite.Open(filepath.Join(s.dir, "store.db"), store.Options{})
		must(s.t, err)
	}
	s.t.Cleanup(func() { _ = options.Store.Close() })
	run.Model, err = openai.New(openai.Options{Model: "gpt-4o", BaseURL: s.model.URL})
	must(s.t, err)
	run.Journal, run.CacheDir, run.StrictTokens = options.Store, filepath.Join(s.dir, "cache"), true
	if options.Compiler.Command == nil {
		options.Compiler.Command = self(s.t, "compile")
	}
	options.Compiler.Timeout = cmp.Or(options.Compiler.Timeout, 5*time.Minute)
	tenants, err := New(options, &run)
	must(s.t, err)
	tenants.now, tenants.tick = s.now, 5*time.Millisecond
	airlock, err := runtime.New(run)
	must(s.t, err)
	s.t.Cleanup(airlock.Close)
	tenants.Attach(airlock)
	return &process{tenants, s.t, options.Store}
}

func (s *site) serve(tenants ...Tenant) *process {
	s.t.Helper()
	return s.start(Options{Tenants: tenants}, runtime.Options{})
}

func (p *process) upload(tenant, name string, file []byte) Agent {
	p.t.Helper()
	agent, _, err := p.Upload(p.t.Context(), tenant, name, file)
	must(p.t, err)
	return agent
}

func (p *process) admit(tenant string, request Request) *Admission {
	p.t.Helper()
	request.Brief.Goal = "go"
	admitted, err := p.Admit(p.t.Context(), tenant, request)
	must(p.t, err)
	p.t.Cleanup(admitted.Release)
	return admitted
}

func (p *process) finish(admitted *Admission) abi.Result {
	p.t.Helper()
	result, err := admitted.Run(p.t.Context())
	must(p.t, err)
	return result
}

func (p *process) run(tenant, agent string) abi.Result {
	p.t.Helper()
	return p.finish(p.admit(tenant, Request{Agent: agent}))
}

func (p *process) refusal(tenant string, request Request) error {
	admitted, err := p.Admit(p.t.Context(), tenant, request)
	if err == nil {
		admitted.Release()
	}
	return err
}

// The requests of a sender.
const (
	// With strict counting, this reserves a little less than it takes.
	chat = `{"op":"chat","max_tokens":20,"messages":[{"role":"user","content":"0123456789 0123456789 0123456789 0123456789 0123456789 0123456789 0123456789 0123456789"}]}`
	ask  = `{"op":"ask","questions":["Go on?"]}`
)

func finish(conclusion string) string {
	return fmt.Sprintf(`{"op":"finish","result":{"conclusion":%q}}`, conclusion)
}

// sender assembles a module that makes the requests in turn, and ignores the replies.
func sender(requests ...string) []byte {
	var code, data string
	for _, request := range requests {
		code += fmt.Sprintf(" i32.const %d i32.const %d call 0 drop ", len(data), len(request))
		data += request
	}
	m := wasmtest.New().Type(2, 1).Func(2, 0, "").Func(0, 0, code)
	m.Imports = []wasm.Import{{Module: abi.ImportModule, Name: "call"}}
	m.Exports = append(m.Exports, wasm.Export{Name: abi.RunExport, Index: 1})
	m.Data = []wasm.Data{{Offset: wasmtest.Constant("i32.const 0"), Bytes: []byte(data)}}
	return m.Encode()
}

// A catalog is an operator's agents.
type catalog struct {
	modules map[string][]byte
	ceiling *abi.Ceiling
	in      *process
}

func (c *catalog) Resolve(ctx context.Context, _, name string) (abi.Agent, error) {
	if c.modules[name] == nil {
		return abi.Agent{}, abi.NotFound
	}
	agent, err := c.in.runtime.Load(ctx, c.modules[name])
	agent.Manifest.Name, agent.Ceiling = name, c.ceiling
	return agent, err
}

func (c *catalog) List(context.Context, string) (defs []abi.AgentDef, _ error) {
	for name := range c.modules {
		defs = append(defs, abi.AgentDef{Name: name})
	}
	return defs, nil
}
