package runtime_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/openai"
	"github.com/airlock/airlock/host/openai/openaitest"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/internal/guesttest"
)

// sharedCache lets every test's runtime load the puppet without compiling it again.
var sharedCache string

func TestMain(m *testing.M) {
	var err error
	if sharedCache, err = os.MkdirTemp("", "airlock-test-"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(sharedCache) }()
	m.Run()
}

var script = guesttest.Script

// A rig is a runtime with the puppet loaded and registered as "puppet".
type rig struct {
	*runtime.Runtime
	t      *testing.T
	puppet abi.Agent
}

func newRuntime(t *testing.T, options runtime.Options) *runtime.Runtime {
	t.Helper()
	options.CacheDir = sharedCache
	r, err := runtime.New(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return r
}

func newRig(t *testing.T, options runtime.Options) *rig {
	t.Helper()
	r := &rig{Runtime: newRuntime(t, options), t: t}
	r.puppet = r.register("puppet", guesttest.Puppet(t))
	return r
}

func (r *rig) register(name string, module []byte) abi.Agent {
	r.t.Helper()
	agent, err := r.Load(r.t.Context(), module)
	if err == nil {
		err = r.Register(name, agent)
	}
	if err != nil {
		r.t.Fatal(err)
	}
	return agent
}

func (r *rig) run(options runtime.RunOptions, steps ...any) abi.Result {
	r.t.Helper()
	return r.runAgent(r.t.Context(), r.puppet, options, steps...)
}

func (r *rig) runAgent(ctx context.Context, agent abi.Agent, options runtime.RunOptions, steps ...any) abi.Result {
	r.t.Helper()
	result, err := r.Run(ctx, agent, script(steps...), options)
	if err != nil {
		r.t.Errorf("the run was not set up: %v", err)
	}
	return result
}

func allow(grants ...string) runtime.RunOptions { return runtime.RunOptions{Allow: grants} }

func within(limits abi.Limits, grants ...string) runtime.RunOptions {
	return runtime.RunOptions{Allow: grants, Limits: limits}
}

func chat(text string) abi.Request {
	return abi.Request{Op: abi.OpChat, Chat: abi.Chat{Messages: []abi.Message{{Role: abi.RoleUser, Content: text}}}}
}

func useTool(name, args string) string {
	return fmt.Sprintf(`{"op":"tool","name":%q,"args":%s}`, name, args)
}

func finish(result string) string { return `{"op":"finish","result":` + result + `}` }

func task(grants []string, steps ...any) abi.Task {
	return abi.Task{Agent: "puppet", Brief: script(steps...), Allow: grants}
}

func delegate(tasks ...abi.Task) abi.Request { return abi.Request{Op: abi.OpDelegate, Tasks: tasks} }

func spawn(tasks ...abi.Task) abi.Request { return abi.Request{Op: abi.OpSpawn, Tasks: tasks} }

const wait = `{"op":"wait"}`

// reply returns the value of a step that must have succeeded.
func reply[T any](t *testing.T, result abi.Result, step int) T {
	t.Helper()
	value, refusal := guesttest.Reply[T](t, result, step)
	if refusal != nil {
		t.Fatalf("step %d was refused: %v", step, refusal)
	}
	return value
}

func wantRefusal(t *testing.T, result abi.Result, step int, code abi.Code, mention string) {
	t.Helper()
	if _, refusal := guesttest.Reply[any](t, result, step); refusal == nil || refusal.Code != code || !strings.Contains(refusal.Message, mention) {
		t.Errorf("step %d: got the refusal %v, want %s with %q", step, refusal, code, mention)
	}
}

func wantFailure(t *testing.T, result abi.Result, reason abi.Reason, setting, mention string) {
	t.Helper()
	f := result.Failure
	if result.OK || result.Status != abi.Failed || f == nil || f.Reason != reason || f.Setting != setting || !strings.Contains(f.Message, mention) {
		t.Errorf("got the status %s and the failure %v, want %s on the setting %q with %q", result.Status, f, reason, setting, mention)
	}
}

const testKey = "sk-test-0123456789abcdef"

// serve starts a model server, and returns a client for it whose tokenizer is exact.
func serve(t *testing.T, name string, respond func(openaitest.Request) openaitest.Response) (host.Model, *openaitest.Server) {
	t.Helper()
	server := openaitest.NewServer(t, respond)
	model, err := openai.New(openai.Options{Model: name, BaseURL: server.URL, APIKey: testKey})
	if err != nil {
		t.Fatal(err)
	}
	return model, server
}

// rawTool is a tool that sees the whole call.
type rawTool struct {
	spec host.ToolSpec
	call func(context.Context, host.Call) (host.Output, error)
}

func newTool(name string, call func(context.Context, host.Call) (host.Output, error)) rawTool {
	return rawTool{host.ToolSpec{ToolDef: abi.ToolDef{Name: name}}, call}
}

func (r rawTool) Spec() host.ToolSpec { return r.spec }

func (r rawTool) Call(ctx context.Context, call host.Call) (host.Output, error) {
	return r.call(ctx, call)
}

func says(name, text string) host.Tool {
	return host.Func(name, "", func(context.Context, struct{}) (string, error) { return text, nil })
}

// eventLog keeps a runtime's events.
type eventLog struct {
	mu     sync.Mutex
	events []runtime.Event
}

func (l *eventLog) add(event runtime.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.events = append(l.events, event)
}
