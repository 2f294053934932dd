package runtime_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/openai/openaitest"
	"github.com/airlock/airlock/runtime"
)

func TestDelegation(t *testing.T) {
	var inside, most atomic.Int64
	var meeting sync.WaitGroup
	released := make(chan struct{})
	action := func(name string, act func(context.Context)) host.Tool {
		return host.Func(name, "", func(ctx context.Context, _ struct{}) (string, error) { act(ctx); return "", nil })
	}
	r := newRig(t, runtime.Options{Tools: []host.Tool{
		action("meet", func(context.Context) { meeting.Done(); meeting.Wait() }),
		action("linger", func(context.Context) {
			if now := inside.Add(1); now > most.Load() {
				most.Store(now)
			}
			time.Sleep(5 * time.Millisecond)
			inside.Add(-1)
		}),
		action("block", func(context.Context) { <-released }),
		action("release", func(context.Context) { close(released) }),
	}})
	all := []string{"*"}

	t.Run("results come in order, and a failure stays its own", func(t *testing.T) {
		result := r.run(allow("*"), delegate(task(nil, finish(`{"conclusion":"one"}`)), task(nil, "panic"), task(nil, chat("Hello?"))))
		children := reply[[]abi.Result](t, result, 0)
		wantFailure(t, children[1], abi.Trapped, "", "panic")
		if children[0].Conclusion != "one" || children[0].Agent != "puppet" || !children[2].OK {
			t.Errorf("got %+v", children)
		}
		fuel := children[0].Usage.Fuel + children[1].Usage.Fuel + children[2].Usage.Fuel
		if u := result.Usage; u.Children != 3 || u.ModelCalls != 1 || u.TotalTokens != children[2].Usage.TotalTokens || u.Fuel <= fuel || u.PeakWindow != 0 {
			t.Errorf("the parent's bill is %+v", u)
		}
	})
	t.Run("a child gets its brief and nothing else", func(t *testing.T) {
		brief := script(delegate(task(nil, askBrief), abi.Task{Agent: "puppet", Brief: abi.Brief{Goal: "sibling canary"}}))
		brief.Facts, brief.Common = []string{"parent canary"}, "for all to know"
		result, _ := r.Run(t.Context(), r.puppet, brief, allow("*"))
		if seen := string(reply[[]abi.Result](t, result, 0)[0].Output); strings.Contains(seen, "canary") || !strings.Contains(seen, "for all to know") {
			t.Errorf("the child saw %s", seen)
		}
	})
	t.Run("children run in parallel up to the limit", func(t *testing.T) {
		meeting.Add(8)
		if result := r.run(allow("*"), delegate(slices.Repeat([]abi.Task{task(all, useTool("meet", "{}"))}, 8)...)); result.Usage.ToolCalls != 8 {
			t.Errorf("got %+v", result)
		}
		result := r.run(within(abi.Limits{Parallel: 2}, "*"), delegate(slices.Repeat([]abi.Task{task(all, useTool("linger", "{}"))}, 12)...))
		if most.Load() > 2 || result.Usage.ToolCalls != 12 {
			t.Errorf("%d ran at once, and %d in all", most.Load(), result.Usage.ToolCalls)
		}
	})
	t.Run("wait gives the next child to finish", func(t *testing.T) {
		result := r.run(allow("*"), spawn(task(all, useTool("block", "{}")), task(nil)), wait, useTool("release", "{}"), wait, wait)
		first, second := reply[abi.WaitReply](t, result, 1), reply[abi.WaitReply](t, result, 3)
		if !slices.Equal(reply[[]int](t, result, 0), []int{1, 2}) || first.Handle != 2 || second.Handle != 1 || !second.Result.OK {
			t.Errorf("got %s", result.Output)
		}
		wantRefusal(t, result, 4, abi.NotFound, "no spawned child")
	})
	t.Run("a parent's end cancels its children", func(t *testing.T) {
		if result := r.run(within(abi.Limits{Parallel: 2}, "*"), spawn(slices.Repeat([]abi.Task{task(nil, "spin")}, 5)...)); !result.OK || result.Usage.Children != 5 {
			t.Errorf("got %+v", result)
		}
	})
	t.Run("a refused request starts no child", func(t *testing.T) {
		other, missing := task(nil), task(nil)
		other.Agent, missing.Agent = "other", "missing"
		result := r.run(allow("Agent(puppet, missing)"), delegate(task(nil), other), delegate(task(nil), missing), delegate(task([]string{"Read("})), askBrief)
		wantRefusal(t, result, 0, abi.Denied, `"other"`)
		wantRefusal(t, result, 1, abi.NotFound, `"missing"`)
		wantRefusal(t, result, 2, abi.BadRequest, "parenthesis")
		if agents := reply[abi.BriefReply](t, result, 3).Agents; len(agents) != 1 || agents[0].Name != "puppet" || result.Usage.Children != 0 {
			t.Errorf("it holds %+v and had %d children", agents, result.Usage.Children)
		}
	})
	t.Run("depth and children hold over the tree", func(t *testing.T) {
		nested := task(all, delegate(task(all, delegate(task(nil)))))
		nested.Limits.Depth = 99
		child := reply[[]abi.Result](t, r.run(within(abi.Limits{Depth: 2}, "*"), delegate(nested)), 0)[0]
		wantFailure(t, reply[[]abi.Result](t, child, 0)[0], abi.DepthExceeded, "depth", "depth 2")
		wantFailure(t, r.run(within(abi.Limits{Depth: abi.None}, "*"), delegate(task(nil))), abi.DepthExceeded, "depth", "depth 0")

		child = reply[[]abi.Result](t, r.run(within(abi.Limits{Children: 2}, "*"), delegate(task(all, delegate(task(nil), task(nil))))), 0)[0]
		wantFailure(t, child, abi.CallsExceeded, "children", "shared limit of 2")
	})
	t.Run("a child's limits are its own, within its parent's", func(t *testing.T) {
		tight, loose, slow := task(nil, chat(strings.Repeat("word ", 200))), task(nil, "hoard"), task(nil, "spin")
		tight.Limits.Window, loose.Limits.Memory, slow.Limits.Timeout = 100, 1<<30, 20*time.Millisecond
		children := reply[[]abi.Result](t, r.run(within(abi.Limits{Memory: 24 << 20}, "*"), delegate(tight, loose, slow)), 0)
		wantFailure(t, children[0], abi.WindowExceeded, "window", "window of 100")
		wantFailure(t, children[1], abi.MemoryExceeded, "memory", "24MiB")
		wantFailure(t, children[2], abi.DeadlineExceeded, "timeout", "20ms")
	})
	t.Run("a parent can report after its children burn all the fuel they can", func(t *testing.T) {
		result := r.run(within(abi.Limits{Fuel: 3e8}, "*"), delegate(task(nil, "spin"), task(nil, "spin"), task(nil, "spin")))
		for _, child := range reply[[]abi.Result](t, result, 0) {
			wantFailure(t, child, abi.FuelExhausted, "fuel", "")
		}
		if result.Usage.Fuel > 3e8 {
			t.Errorf("the tree burnt %d", result.Usage.Fuel)
		}
	})
}

func TestACancelReachesEveryOpenModelRequest(t *testing.T) {
	var open, closed sync.WaitGroup
	open.Add(4)
	closed.Add(4)
	model, server := serve(t, "gpt-4", func(request openaitest.Request) openaitest.Response {
		open.Done()
		<-request.Context.Done()
		closed.Done()
		return openaitest.Response{}
	})
	r := newRig(t, runtime.Options{Model: model})
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		open.Wait()
		cancel()
	}()
	leaf := task(nil, chat("Hello?"), chat("Still there?"))
	middle := task([]string{"Agent"}, delegate(leaf, leaf, leaf))
	result := r.runAgent(ctx, r.puppet, within(abi.Limits{Parallel: 2}, "Agent"), delegate(middle, middle, middle))
	closed.Wait()
	if wantFailure(t, result, abi.Cancelled, "", ""); len(server.Requests()) != 4 || result.Usage.ModelCalls != 4 || result.Usage.EstimatedTokens == 0 {
		t.Errorf("the server saw %d requests, and the bill is %+v", len(server.Requests()), result.Usage)
	}
}

func TestAnAgentThatSpawnsItselfStopsAtTheDepthLimit(t *testing.T) {
	log := &eventLog{}
	r := newRig(t, runtime.Options{Events: log.add})
	result := r.run(within(abi.Limits{Depth: 3}, "Agent"), "spawn myself")
	var ended []string
	for _, event := range log.events {
		if event.Kind == runtime.Finished && event.Result.Failure != nil {
			ended = append(ended, event.Path+" "+string(event.Result.Failure.Reason))
		}
	}
	if !result.OK || result.Usage.Children != 3 || !slices.Equal(ended, []string{"0.1.1.1 depth_exceeded"}) {
		t.Errorf("it had %d descendants, and these failed: %q", result.Usage.Children, ended)
	}
}

func TestAnEntryCannotHandAPassOnGrantBack(t *testing.T) {
	r := newRig(t, runtime.Options{Tools: []host.Tool{says("secret", "")}})
	r.puppet.Manifest.Entries = []abi.Manifest{{Name: "helper"}}
	if err := r.Register("puppet", r.puppet); err != nil {
		t.Fatal(err)
	}
	helper := task(everything, delegate(task(everything, useTool("secret", "{}"))))
	helper.Agent = "helper"
	result := r.run(runtime.RunOptions{Allow: []string{"Agent"}, PassOn: []string{"secret"}}, delegate(helper))
	wantRefusal(t, reply[[]abi.Result](t, reply[[]abi.Result](t, result, 0)[0], 0)[0], 0, abi.Denied, "secret")
}
