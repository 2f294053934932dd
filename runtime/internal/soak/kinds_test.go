package soak

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/internal/guesttest"
)

// A kind is a way for a run to go. Its weight is its share of the mix.
type kind struct {
	name   string
	weight int
	play   func(*trial)
}

var (
	done      = endings{"done"}
	cancelled = endings{"cancelled"}
	late      = endings{"deadline_exceeded:timeout"}
)

var kinds = slices.Concat(goodKinds, familyKinds, overrunKinds, cancelKinds, faultKinds, moduleKinds, resumedKinds)

var goodKinds = []kind{
	{"good: chat", 24, func(t *trial) { t.wants(t.run(done, t.chat(), t.chat()), t.options.ID, 2) }},
	{"good: fresh memory", 8, func(t *trial) { t.wants(t.run(done, "count runs"), `[{"ok":1}]`, 1) }},
	{"good: log and artifact", 4, func(t *trial) {
		t.wants(t.run(done, "print", `{"op":"log","text":"a step"}`, `{"op":"save","name":"a","text":"saved"}`, `{"op":"read","name":"a"}`), "saved", 1)
	}},
	{"good: question", 4, func(t *trial) {
		t.options.Answer = answer
		t.wants(t.run(done, ask), "the answer", 1)
	}},
	{"good: question unanswered", 2, func(t *trial) { t.run(endings{"needs_input"}, t.chat(), ask) }},
	{"good: plugin", 6, func(t *trial) {
		t.usePlugin("echo")
		t.wants(t.run(done, t.options.ID), t.options.ID, 1)
	}},
	{"tool: answers", 8, func(t *trial) { t.wants(t.run(done, echo, t.chat(), echo), "an echo", 2) }},
	{"tool: fails", 3, func(t *trial) { t.wants(t.run(done, tool("fail")), "the tool's own error", 1) }},
	{"tool: panics", 3, func(t *trial) { t.wants(t.run(done, tool("panic")), "the tool's own panic", 1) }},
	{"tool: denied", 1, func(t *trial) {
		t.options.Allow = nil
		t.wants(t.run(done, echo), `"denied"`, 1)
	}},
}

var familyKinds = []kind{
	{"family: children", 4, func(t *trial) {
		count := 1 + t.random.IntN(4)
		t.options.Limits.Parallel = pick[int64](t, 1, 2, 16)
		t.wants(t.run(done, delegate(slices.Repeat([]abi.Task{task(t.chat())}, count)...)), `"status":"done"`, count)
	}},
	{"family: grandchildren", 2, func(t *trial) { t.wants(t.run(done, t.tree(t.chat(), echo)), `"status":"done"`, 4) }},
	{"family: a child overruns", 2, func(t *trial) {
		spinner := task("spin")
		spinner.Limits.Fuel = 5e6
		result := t.run(done, delegate(spinner, task(t.chat())))
		t.wants(result, "fuel_exhausted", 1)
		t.wants(result, `"status":"done"`, 1)
	}},
	{"family: a child asks", 2, func(t *trial) {
		t.wants(t.run(done, spawn(task(ask)), wait, `{"op":"answer","handle":1,"answers":["the answer"]}`, wait), "the answer", 1)
	}},
	{"family: a child is cancelled", 2, func(t *trial) {
		t.wants(t.run(done, spawn(task(t.endless())), t.chat(), `{"op":"cancel","handle":1}`, wait), "its parent cancelled it", 1)
	}},
	{"family: orphans", 2, func(t *trial) {
		t.options.Limits.Parallel = 2
		t.run(done, spawn(task(ask), task(t.endless()), task(t.chat(), t.endless()), task(t.endless())), wait)
	}},
}

var overrunKinds = []kind{
	overrun("fuel", 3, abi.Limits{Fuel: 5e6}, "fuel_exhausted:fuel", func(*trial) []any { return []any{"spin"} }),
	overrun("memory", 2, abi.Limits{Memory: 8 << 20}, "memory_exceeded:memory", func(*trial) []any { return []any{"hoard"} }),
	overrun("tokens", 2, abi.Limits{Tokens: 60}, "tokens_exceeded:tokens", (*trial).chatter),
	overrun("cost", 1, abi.Limits{Cost: 80e-6}, "cost_exceeded:cost", (*trial).chatter),
	overrun("window", 2, abi.Limits{Window: 10}, "window_exceeded:window", (*trial).chatter),
	overrun("model calls", 2, abi.Limits{ModelCalls: 1}, "calls_exceeded:model-calls", (*trial).chatter),
	overrun("tool calls", 1, abi.Limits{ToolCalls: 1}, "calls_exceeded:tool-calls", func(*trial) []any { return []any{echo, echo} }),
	overrun("children", 1, abi.Limits{Children: 1}, "calls_exceeded:children", func(*trial) []any { return []any{delegate(task(), task())} }),
	overrun("depth", 1, abi.Limits{Depth: abi.None}, "depth_exceeded:depth", func(*trial) []any { return []any{delegate(task())} }),
	overrun("trap", 2, abi.Limits{}, "trapped", func(t *trial) []any { return []any{pick(t, "panic", "deadlock")} }),
	overrun("invalid result", 2, abi.Limits{}, "invalid_result", func(*trial) []any { return []any{`{"op":"finish","result":{"confidence":7}}`} }),
	{"overrun: depth below", 1, func(t *trial) {
		t.options.Limits.Depth = 2
		t.wants(t.run(done, "spawn myself"), "depth_exceeded", 1)
	}},
	{"overrun: deadline", 3, func(t *trial) {
		t.options.Limits.Timeout = 1 + t.soon()
		t.run(late, pick[any](t, t.endless(), t.tree(t.endless())))
	}},
	{"overrun: the caller's deadline", 1, func(t *trial) {
		ctx, cancel := context.WithTimeout(t.ctx, t.soon())
		defer cancel()
		t.ctx = ctx
		t.run(endings{"deadline_exceeded"}, t.endless())
	}},
	{"overrun: stack", 2, func(t *trial) {
		t.agent = t.recurse
		t.run(endings{"stack_overflow:stack"})
	}},
	{"overrun: no result", 2, func(t *trial) {
		t.agent = t.silent
		t.run(endings{"no_result"})
	}},
	{"overrun: plugin", 2, func(t *trial) {
		t.options.Limits = abi.Limits{Memory: 1 << 20}
		abuse := pick(t, [2]string{"var_flood", "memory_exceeded"}, [2]string{"store_low", "trapped"}, [2]string{"complain", "agent_failed"})
		t.usePlugin(abuse[0])
		t.run(abuse[1:])
	}},
}

func overrun(name string, weight int, limits abi.Limits, ending string, steps func(*trial) []any) kind {
	return kind{"overrun: " + name, weight, func(t *trial) {
		t.options.Limits = limits.Or(t.options.Limits)
		t.run(endings{ending}, steps(t)...)
	}}
}

var cancelKinds = []kind{
	{"cancel: at any moment", 6, func(t *trial) {
		cancel, last := t.canceller(), t.random.Int64N(7)
		var events atomic.Int64
		t.on = func(runtime.Event) {
			if events.Add(1) == last {
				cancel()
			}
		}
		if last == 0 {
			cancel()
		}
		t.run(endings{"done", "cancelled"}, t.chat(), echo, delegate(task(t.chat())))
	}},
	{"cancel: queued", 1, func(t *trial) {
		// While the puppet waits for its answer, the pool has no room for the giant, nor for a replay of it.
		t.options.Answer = func(ctx context.Context, asking abi.Result) ([]string, error) {
			t.newTrial(t.number).try(&queuedGiant, false)
			return answer(ctx, asking)
		}
		t.run(done, ask)
	}},
	{"cancel: computing", 2, func(t *trial) { t.cancelOnReach(tool("reach"), "spin") }},
	{"cancel: in a tool", 2, func(t *trial) { t.cancelOnReach(tool("block")) }},
	{"cancel: in a model call", 3, func(t *trial) {
		t.faults = []fault{pick(t, silence, stall)}
		t.cancelOnReach(t.chat())
	}},
	{"cancel: waiting on children", 3, func(t *trial) {
		t.options.Limits.Parallel = pick[int64](t, 1, 16)
		t.cancelOnReach(t.tree(tool("reach"), t.endless()))
	}},
	{"cancel: between two tries", 1, func(t *trial) {
		t.faults = []fault{busy, silence}
		t.cancelOn(runtime.Retrying, t.chat())
	}},
	{"cancel: asking", 1, func(t *trial) {
		t.options.Answer = func(ctx context.Context, _ abi.Result) ([]string, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}
		t.cancelOn(runtime.Asked, ask)
	}},
}

var queuedGiant = kind{name: "cancel: queued, the giant", play: func(t *trial) {
	t.agent, t.options.Limits.Memory = t.giant, poolSize
	if result := t.cancelOn(runtime.Started); result.Usage.PeakMemory != 0 {
		t.errorf("it left the queue")
	}
}}

var faultKinds = []kind{
	retried(busy), retried(broken), retried(cut), retried(reset), retried(badChunk),
	fatal(refuse), fatal(busyForDay), fatal(webPage),
	{"server: no usage", 2, func(t *trial) {
		t.faults = []fault{noUsage}
		if bill := t.run(done, t.chat()).Usage; bill.TotalTokens == 0 || bill.EstimatedTokens != bill.TotalTokens {
			t.errorf("its bill is %+v", bill)
		}
	}},
	{"server: hangs until the deadline", 2, func(t *trial) {
		t.faults, t.options.Limits.Timeout = []fault{pick(t, silence, stall)}, 50*time.Millisecond
		t.run(late, t.chat())
	}},
	{"server: hangs until the client gives up", 1, func(t *trial) {
		t.faults = []fault{pick(t, silence, stall)}
		request := t.chat()
		request.Model = "impatient"
		// On a crowded machine, the good answers can come too late as well.
		t.run(endings{"done", "model_error"}, request)
	}},
}

func retried(f fault) kind {
	return kind{"server: " + string(f), 1, func(t *trial) {
		t.faults = []fault{f}
		t.wants(t.run(done, t.chat()), t.options.ID, 1)
	}}
}

func fatal(f fault) kind {
	return kind{"server: " + string(f), 1, func(t *trial) {
		t.faults = []fault{none, f}
		t.run(endings{"model_error"}, t.chat(), t.chat())
	}}
}

var moduleKinds = []kind{
	{"module: let go of while it runs", 2, func(t *trial) {
		if !t.load(t.ownModule(), nil) {
			return
		}
		t.on = func(event runtime.Event) {
			if event.Kind == runtime.Started {
				t.Unload(t.agent)
			}
		}
		t.run(done)
		if _, kept := t.Module(t.agent.Module); kept {
			t.errorf("the module is still loaded")
		}
	}},
	{"module: its load is cancelled", 1, func(t *trial) {
		if t.canceller()(); t.load(t.ownModule(), cancelled) {
			defer t.Unload(t.agent)
			t.run(endings{"done", "cancelled"})
		}
	}},
	{"module: cut short", 1, func(t *trial) {
		module := t.ownModule()
		if t.load(module[:len(module)-1-t.random.IntN(50)], endings{"invalid_module"}) {
			t.errorf("it was loaded")
		}
	}},
	{"module: one of the overruns", 3, func(t *trial) {
		if overrun := pick(t, t.overruns...); t.load(overrun.Module, overrun.Reasons) {
			defer t.Unload(t.agent)
			t.options.Limits = abi.Limits{Fuel: 2e7, Memory: 34 << 20}
			t.run(overrun.Reasons)
		}
	}},
}

var resumedKinds = []kind{
	{"journal: an overrun", 1, func(t *trial) {
		t.journal()
		t.options.Limits.ModelCalls = 1
		t.run(endings{"calls_exceeded"}, t.chat(), echo, t.chat())
		t.options.Limits.ModelCalls = 2
		t.wants(t.resume(done), t.options.ID, 2)
	}},
	{"journal: a question", 1, func(t *trial) {
		t.journal()
		t.run(endings{"needs_input"}, delegate(task(t.chat())), ask)
		t.options.Answer = answer
		t.wants(t.resume(done), "the answer", 1)
	}},
	{"journal: a cancel", 1, func(t *trial) {
		t.journal()
		t.onReach = t.canceller()
		if result := t.run(endings{"done", "cancelled"}, t.tree(tool("reach"), t.chat())); !result.OK {
			t.wants(t.resume(done), `"status":"done"`, 4)
		}
	}},
}

// wants checks how often a text is in the output.
func (t *trial) wants(result abi.Result, text string, times int) {
	if output := string(result.Output); strings.Count(output, text) != times {
		t.errorf("want %q %d times in the output %s", text, times, output)
	}
}

func (t *trial) cancelOnReach(steps ...any) {
	t.onReach = t.canceller()
	t.run(cancelled, steps...)
}

func (t *trial) cancelOn(kind runtime.EventKind, steps ...any) abi.Result {
	cancel := t.canceller()
	t.on = func(event runtime.Event) {
		if event.Kind == kind {
			cancel()
		}
	}
	return t.run(cancelled, steps...)
}

func (t *trial) usePlugin(entry string) {
	t.agent = t.plugin
	t.agent.Entry = entry
}

// ownModule returns one that no other run has.
func (t *trial) ownModule() []byte {
	return guesttest.Sender(fmt.Sprintf(`{"op":"finish","result":{"conclusion":%q}}`, t.options.ID))
}
