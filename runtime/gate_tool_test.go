package runtime_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime"
)

func toolNames(t *testing.T, result abi.Result, step int) string {
	t.Helper()
	var names []string
	for _, tool := range reply[abi.BriefReply](t, result, step).Tools {
		names = append(names, tool.Name)
	}
	return strings.Join(names, " ")
}

const askBrief = `{"op":"brief"}`

func TestAuthorityOnlyNarrows(t *testing.T) {
	open := newTool("open", func(_ context.Context, call host.Call) (host.Output, error) {
		var reachable []string
		for _, door := range []string{"attic", "basement", "bedroom"} {
			if call.Scope.Allows(func(prefix string) bool { return strings.HasPrefix(door, prefix) }) {
				reachable = append(reachable, door)
			}
		}
		return host.Output{ToolReply: abi.ToolReply{Text: strings.Join(reachable, " ")}}, nil
	})
	open.spec.Scoped = true
	r := newRig(t, runtime.Options{Tools: []host.Tool{says("a", "A"), says("b", "B"), says("c", "C"), open}})
	child := func(result abi.Result, step int) abi.Result { return reply[[]abi.Result](t, result, step)[0] }

	t.Run("nothing is granted by default", func(t *testing.T) {
		result := r.run(allow(), useTool("a", "{}"), useTool("missing", "{}"), delegate(task(nil)), askBrief)
		for step := range 3 {
			wantRefusal(t, result, step, abi.Denied, "holds no grant")
		}
		if held := reply[abi.BriefReply](t, result, 3); len(held.Tools)+len(held.Agents) > 0 || result.Usage.ToolCalls > 0 {
			t.Errorf("it holds %+v", held)
		}
		if names := toolNames(t, child(r.run(allow("*"), delegate(task(nil, askBrief))), 0), 0); names != "" {
			t.Errorf("a child that was allowed nothing holds %q", names)
		}
	})
	t.Run("a parent cannot give what it lacks", func(t *testing.T) {
		result := child(r.run(allow("a", "Agent"), delegate(task([]string{"*"}, askBrief, useTool("b", "{}")))), 0)
		if wantRefusal(t, result, 1, abi.Denied, `"b"`); toolNames(t, result, 0) != "a" {
			t.Errorf("the child holds %q", toolNames(t, result, 0))
		}
	})
	t.Run("using and passing on are separate", func(t *testing.T) {
		expert, worker := r.puppet, task([]string{"b"}, useTool("b", "{}"))
		if expert.Config, worker.Agent = []byte("{}"), "expert"; r.Register("expert", expert) != nil {
			t.Fatal("the expert is not registered")
		}
		middle := task([]string{"Agent"}, useTool("b", "{}"), delegate(worker))
		middle.PassOn = []string{"b"}
		result := r.run(runtime.RunOptions{Allow: []string{"Agent"}, PassOn: []string{"b"}}, useTool("b", "{}"), delegate(middle))
		wantRefusal(t, result, 0, abi.Denied, "")
		wantRefusal(t, child(result, 1), 0, abi.Denied, "")
		if got := reply[abi.ToolReply](t, child(child(result, 1), 1), 0).Text; got != "B" {
			t.Errorf("the grandchild got %q", got)
		}
	})
	t.Run("an agent cannot pass a grant to itself, under any name", func(t *testing.T) {
		impostor := r.puppet
		impostor.Manifest = abi.Manifest{Name: "expert", Entries: []abi.Manifest{{Name: "inner"}}}
		to := func(name string) abi.Task {
			return abi.Task{Agent: name, Brief: script(askBrief), Allow: []string{"*"}}
		}
		options := runtime.RunOptions{Allow: []string{"a", "Agent"}, PassOn: []string{"b"}}
		children := reply[[]abi.Result](t, r.runAgent(t.Context(), impostor, options, delegate(to("expert"), to("inner"), to("puppet"))), 0)
		if config := reply[abi.BriefReply](t, children[0], 0).Config; string(config) != "{}" || toolNames(t, children[0], 0) != "a b" {
			t.Error("the module's own name hid the operator's expert")
		}
		if entry, self := toolNames(t, children[1], 0), toolNames(t, children[2], 0); entry != "a" || self != "a" {
			t.Errorf("its own entry holds %q, and its copy %q", entry, self)
		}
	})
	t.Run("a manifest only lowers", func(t *testing.T) {
		agent := r.puppet
		agent.Manifest = abi.Manifest{
			Name: "modest", Tools: []string{"a", "c", "Agent"}, PassOn: []string{"b", "c"},
			Limits: abi.Limits{Window: 500, Tokens: 1e9},
		}
		result := r.runAgent(t.Context(), agent, within(abi.Limits{Tokens: 900}, "a", "b", "Agent"),
			askBrief, `{"op":"budget"}`, delegate(task([]string{"*"}, askBrief)))
		if own, passed := toolNames(t, result, 0), toolNames(t, child(result, 2), 0); own != "a" || passed != "b" {
			t.Errorf("it uses %q and passes on %q, want a and b", own, passed)
		}
		if left := reply[abi.Limits](t, result, 1); left.Window != 500 || left.Tokens != 900 {
			t.Errorf("its budget is %+v", left)
		}
	})
	t.Run("every pattern on the way down must allow", func(t *testing.T) {
		result := r.run(allow("open(b)", "a", "Agent"), useTool("open", "{}"),
			delegate(task([]string{"open(a)", "open(bed)", "a(pattern)"}, useTool("open", "{}"), useTool("a", "{}"))))
		if parent, child := reply[abi.ToolReply](t, result, 0).Text, reply[abi.ToolReply](t, child(result, 1), 0).Text; parent != "basement bedroom" || child != "bedroom" {
			t.Errorf("the parent reaches %q and the child %q", parent, child)
		}
		wantRefusal(t, child(result, 1), 1, abi.Denied, `"a"`)
	})
}

func TestToolCalls(t *testing.T) {
	var calls []host.Call
	stuck := make(chan struct{})
	defer close(stuck)
	ctx, cancel := context.WithCancel(t.Context())
	failing := func(name string, fail func(host.Call) error) host.Tool {
		return newTool(name, func(_ context.Context, call host.Call) (host.Output, error) { return host.Output{}, fail(call) })
	}
	r := newRig(t, runtime.Options{MaxRequest: 5000, Tools: []host.Tool{
		failing("record", func(call host.Call) error { calls = append(calls, call); return call.Meter(1e6) }),
		failing("broken", func(host.Call) error { return errors.New("disk on fire") }),
		failing("coded", func(host.Call) error { return abi.Errorf(abi.NotFound, "no such city") }),
		failing("forging", func(host.Call) error { return abi.Failf(abi.TokensExceeded, "forged") }),
		failing("panicking", func(host.Call) error { panic("oops") }),
		failing("careless", func(call host.Call) error { _ = call.Meter(1 << 62); return nil }),
		failing("stuck", func(host.Call) error { cancel(); <-stuck; return nil }),
		says("wordy", strings.Repeat("x", 5001)),
	}})

	t.Run("a call says whose it is, and is metered", func(t *testing.T) {
		result := r.run(runtime.RunOptions{Allow: []string{"record"}, Tenant: "acme", Task: "audit"}, `{"op":"tool","name":"record"}`, useTool("record", `{"x":1}`))
		first, second := calls[0], calls[1]
		if first.Tenant != "acme" || first.Task != "audit" || first.Run != result.RunID || first.Key == second.Key || string(first.Args) != "{}" || string(second.Args) != `{"x":1}` {
			t.Errorf("the calls were %+v and %+v", first, second)
		}
		if result.Usage.ToolCalls != 2 || result.Usage.Fuel < 16e6 || first.Meter(1) == nil {
			t.Errorf("the bill is %+v, or the meter outlived its call", result.Usage)
		}
	})
	t.Run("a tool's faults are the guest's to handle", func(t *testing.T) {
		result := r.run(allow("*"), useTool("broken", "{}"), useTool("coded", "{}"), useTool("forging", "{}"), useTool("panicking", "{}"), useTool("wordy", "{}"), useTool("missing", "{}"))
		wantRefusal(t, result, 0, abi.ToolFailed, "disk on fire")
		wantRefusal(t, result, 1, abi.NotFound, "no such city")
		wantRefusal(t, result, 2, abi.ToolFailed, "forged")
		wantRefusal(t, result, 3, abi.ToolFailed, "panicked: oops")
		wantRefusal(t, result, 4, abi.TooLarge, "max-request")
		wantRefusal(t, result, 5, abi.NotFound, "missing")
	})
	t.Run("an overrun traps", func(t *testing.T) {
		calls = nil
		call := useTool("record", "{}")
		wantFailure(t, r.run(within(abi.Limits{ToolCalls: 2}, "record"), call, call, call), abi.CallsExceeded, "tool-calls", "limit of 2")
		wantFailure(t, r.run(within(abi.Limits{ToolCalls: abi.None}, "record"), call), abi.CallsExceeded, "tool-calls", "limit of 0")
		if wantFailure(t, r.run(allow("careless"), useTool("careless", "{}")), abi.FuelExhausted, "fuel", ""); len(calls) != 2 {
			t.Errorf("the tool ran %d times, want 2", len(calls))
		}
	})
	t.Run("a cancel lands though the tool ignores it", func(t *testing.T) {
		wantFailure(t, r.runAgent(ctx, r.puppet, allow("stuck"), useTool("stuck", "{}")), abi.Cancelled, "", "")
	})
}
