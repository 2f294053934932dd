package runtime_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/openai/openaitest"
	"github.com/airlock/airlock/internal/limittest"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/internal/guesttest"
	"github.com/airlock/airlock/runtime/internal/wasm"
	"github.com/airlock/airlock/runtime/internal/wasmtest"
	"github.com/airlock/airlock/runtime/journal"
)

// outcomeOf returns a run's failure, or else its status.
func outcomeOf(result abi.Result, err error) any {
	if err == nil && result.Failure != nil {
		err = result.Failure
	}
	return limittest.Outcome(result.Status, err)
}

// sendAll makes requests from the host, whose replies need not fit a guest's result.
// It returns the run's failure, the first refusal, or else the last reply.
func sendAll(t *testing.T, r *runtime.Runtime, options runtime.RunOptions, requests ...any) (last any) {
	ending := outcomeOf(r.Lead(t.Context(), func(send func([]byte) []byte) {
		for _, request := range requests {
			encoded, _ := abi.Encode(request)
			if text, raw := request.(string); raw {
				encoded = []byte(text)
			}
			var reply abi.Reply[json.RawMessage]
			answer := send(encoded)
			if last = string(answer); json.Unmarshal(answer, &reply) == nil && reply.Error != nil {
				last = reply.Error
				break
			}
		}
		send([]byte(finish("{}")))
	}, script(), options))
	if ending != abi.Done {
		return ending
	}
	return last
}

func times(n int, request any) []any { return slices.Repeat([]any{request}, n) }

func loadAndRun(t *testing.T, r *runtime.Runtime, module []byte, options runtime.RunOptions) (abi.Result, error) {
	agent, err := r.Load(t.Context(), module)
	if err != nil {
		return abi.Result{}, err
	}
	defer r.Unload(agent)
	return r.Run(t.Context(), agent, script(), options)
}

func TestLimitsOfModelCalls(t *testing.T) {
	model, server := serve(t, "gpt-4", func(openaitest.Request) openaitest.Response { return openaitest.Response{Content: "Hello"} })
	// A token costs a cent.
	r := newRuntime(t, runtime.Options{Model: model, Prices: ledger.Prices{"gpt-4": {Input: 10_000, Output: 10_000}}})
	count := chat("Hi")
	count.Op = abi.OpCount
	var counted abi.Reply[abi.CountReply]
	if err := json.Unmarshal(fmt.Append(nil, sendAll(t, r, allow(), count)), &counted); err != nil {
		t.Fatal(err)
	}
	defaults, least := runtime.Defaults().Limits, counted.OK.Tokens+int64(limittest.Figure(t, "model.least-cap"))
	limittest.Lowered(t, "run.window", defaults.Window, func(excess int) any {
		return sendAll(t, r, within(abi.Limits{Window: least - int64(excess)}), chat("Hi"))
	}, "window_exceeded", "setting: window")
	limittest.Lowered(t, "run.tokens", defaults.Tokens, func(excess int) any {
		return sendAll(t, r, within(abi.Limits{Tokens: least - int64(excess)}), chat("Hi"))
	}, "tokens_exceeded", "setting: tokens")
	limittest.Lowered(t, "run.cost", int64(math.Ceil(defaults.Cost)), func(excess int) any {
		return sendAll(t, r, within(abi.Limits{Cost: float64(least)/100 - float64(excess)*1e-6}), chat("Hi"))
	}, "cost_exceeded", "setting: cost")
	limittest.Lowered(t, "run.model-calls", defaults.ModelCalls, func(excess int) any {
		return sendAll(t, r, within(abi.Limits{ModelCalls: 3}), times(3+excess, chat("Hi"))...)
	}, "calls_exceeded", "setting: model-calls")

	sendAll(t, r, allow(), chat("Hi"))
	if sent := server.Requests(); sent[len(sent)-1].MaxTokens != int64(limittest.Figure(t, "model.completion")) {
		t.Errorf("a call with no cap is sent with one of %d", sent[len(sent)-1].MaxTokens)
	}
	limittest.Edge(t, "model.price", func(n int) any {
		return ledger.Price{Input: float64(n)}.Validate()
	}, "100001 is not a price")
}

func TestLimitsOfTheTree(t *testing.T) {
	parallel := limittest.Figure(t, "run.parallel")
	var arrived atomic.Int64
	var met sync.WaitGroup
	var log eventLog
	meet := newTool("meet", func(context.Context, host.Call) (host.Output, error) {
		if arrived.Add(1) <= int64(parallel) {
			met.Done()
		}
		met.Wait()
		return host.Output{}, nil
	})
	r := &rig{Runtime: newRuntime(t, runtime.Options{Tools: []host.Tool{meet, says("a", "")}, Events: log.add}), t: t}
	defaults := runtime.Defaults().Limits
	child := func(name string, requests ...string) abi.Task {
		r.register(name, guesttest.Sender(append(requests, finish("{}"))...))
		return abi.Task{Agent: name, Brief: script(), Allow: everything}
	}

	met.Add(parallel)
	sendAll(t, r.Runtime, allow("*"), delegate(slices.Repeat([]abi.Task{child("guest", useTool("meet", "{}"))}, parallel+1)...))
	running, most := 0, 0
	for _, event := range log.events {
		switch event.Kind {
		case runtime.Started:
			running++
		case runtime.Finished:
			running--
		}
		most = max(most, running)
	}
	if most-1 != parallel || arrived.Load() != int64(parallel+1) {
		t.Errorf("%d children ran at once, and %d in all", most-1, arrived.Load())
	}

	chain := []abi.Task{child("leaf")}
	limittest.Edge(t, "run.depth", func(n int) any {
		for len(chain) < n {
			request, _ := abi.Encode(delegate(chain[len(chain)-1]))
			chain = append(chain, child(fmt.Sprint("parent", len(chain)), string(request)))
		}
		sendAll(t, r.Runtime, allow("*"), delegate(chain[n-1]))
		for _, event := range log.events {
			if event.Kind == runtime.Finished && event.Result.Failure != nil {
				return event.Result.Failure
			}
		}
		return nil
	}, "depth_exceeded", "setting: depth")
	limittest.Lowered(t, "run.children", defaults.Children, func(excess int) any {
		return sendAll(t, r.Runtime, within(abi.Limits{Children: 3}, "*"), times(3+excess, delegate(chain[0]))...)
	}, "calls_exceeded", "setting: children")
	keeps := func(bytes int) any {
		request, _ := abi.Encode(save("a", limittest.Text(bytes)))
		saver := child(fmt.Sprint("saver", bytes), string(request))
		return sendAll(t, r.Runtime, within(abi.Limits{Memory: 1 << 20}, "*"), delegate(saver), read(1, "a", 0, 1))
	}
	// The child's task and result take the rest, which is under 4 KiB.
	half := limittest.Figure(t, "run.kept") << 20 / 2
	if _, refused := keeps(half - 4<<10).(error); refused || !strings.Contains(fmt.Sprint(keeps(half)), "too_large: the artifacts and log of the child 1") {
		t.Error("a parent does not keep its children's artifacts in half of its memory")
	}
	limittest.Lowered(t, "run.tool-calls", defaults.ToolCalls, func(excess int) any {
		return sendAll(t, r.Runtime, within(abi.Limits{ToolCalls: 3}, "a"), times(3+excess, useTool("a", "{}"))...)
	}, "calls_exceeded", "setting: tool-calls")
}

func TestLimitsOfAnInstance(t *testing.T) {
	const page = 64 << 10
	r, defaults, good := newRuntime(t, runtime.Options{}), runtime.Defaults(), guesttest.Sender(finish("{}"))
	limittest.Pin(t, "run.timeout", defaults.Limits.Timeout)
	limittest.Pin(t, "runtime.pool", defaults.Pool)
	limittest.Pin(t, "runtime.compiles", defaults.Compiles)
	limittest.Pin(t, "module.complexity", defaults.MaxComplexity)
	needs, err := loadAndRun(t, r, good, allow())
	if err != nil {
		t.Fatal(err)
	}
	limittest.Lowered(t, "run.fuel", defaults.Limits.Fuel, func(excess int) any {
		return outcomeOf(loadAndRun(t, r, good, within(abi.Limits{Fuel: needs.Usage.Fuel - int64(excess)})))
	}, "fuel_exhausted", "setting: fuel")
	limittest.Lowered(t, "run.memory", defaults.Limits.Memory, func(excess int) any {
		return outcomeOf(loadAndRun(t, r, good, within(abi.Limits{Memory: needs.Usage.PeakMemory - int64(excess)})))
	}, "memory_exceeded", "setting: memory")
	limittest.Edge(t, "run.most-memory", func(n int) any {
		return sendAll(t, r, within(abi.Limits{Memory: int64(n) * page}))
	}, "the most is 2GiB")
	limittest.Edge(t, "run.held", func(n int) any {
		// The reply is held too.
		return sendAll(t, r, within(abi.Limits{Memory: page}), save("a", limittest.Text(page+n-len(`{"ok":{"name":"a","bytes":123456}}`))))
	}, "memory_exceeded", "the host would hold")

	// These two never end, so each is stopped by its first step past the limit.
	deep, _ := loadAndRun(t, r, guesttest.Module(t, "overruns/recurse"), allow())
	if wantFailure(t, deep, abi.StackOverflow, "stack", "16MiB"); deep.Failure.Limit != float64(limittest.Figure(t, "runtime.stack")) {
		t.Errorf("the failure is %+v", *deep.Failure)
	}
	_, err = r.Load(t.Context(), guesttest.Module(t, "overruns/start-spin"))
	if f, _ := errors.AsType[*abi.Failure](err); f == nil || f.Setting != "init-fuel" || f.Limit != float64(limittest.Figure(t, "runtime.init-fuel")) {
		t.Errorf("an endless initialisation ends with %v", err)
	}

	// withSection appends a custom section whose size takes four bytes, whatever it is.
	withSection := func(name, content string) []byte {
		size := 1 + len(name) + len(content)
		header := []byte{0, byte(size) | 0x80, byte(size>>7) | 0x80, byte(size>>14) | 0x80, byte(size >> 21), byte(len(name))}
		return slices.Concat(good, header, []byte(name+content))
	}
	limittest.Edge(t, "module.size", func(n int) any {
		return outcomeOf(loadAndRun(t, r, withSection("", limittest.Text(n-len(withSection("", "")))), allow()))
	}, "invalid_module", "has 32.000001MiB, and the limit is 32MiB", "setting: max-module")
	limittest.Edge(t, "module.manifest", func(n int) any {
		return outcomeOf(loadAndRun(t, r, withSection(abi.ManifestSection, limittest.Padded(`{"name":"a","description":"…"}`, n)), allow()))
	}, "invalid_module", "manifest", "the most is 256KiB")
	limittest.Edge(t, "gate.request", func(n int) any {
		return outcomeOf(loadAndRun(t, r, guesttest.Sender(limittest.Padded(`{"op":"log","text":"…"}`, n), finish("{}")), allow()))
	}, "memory_exceeded", "setting: max-request")
}

func TestLimitsOfTheGate(t *testing.T) {
	var output host.Output
	var fault error
	kept := journal.NewMemory(1 << 30)
	tool := newTool("a", func(context.Context, host.Call) (host.Output, error) { return output, fault })
	r, journalled := newRuntime(t, runtime.Options{Tools: []host.Tool{tool}}), newRuntime(t, runtime.Options{Journal: kept})
	try := func(requests ...any) any { return sendAll(t, r, allow("a"), requests...) }
	start := func(brief abi.Brief) any {
		return outcomeOf(r.Lead(t.Context(), func(send func([]byte) []byte) { send([]byte(finish("{}"))) }, brief, allow()))
	}
	denialsOf := func(requests ...string) any {
		result, _ := loadAndRun(t, r, guesttest.Sender(requests...), allow("a"))
		return result.Denials
	}

	limittest.Edge(t, "gate.brief", func(n int) any { return start(abi.Brief{Goal: limittest.Text(n)}) }, "invalid_brief", "setting: max-brief")
	limittest.Edge(t, "gate.result", func(n int) any {
		return outcomeOf(loadAndRun(t, r, guesttest.Sender(finish(limittest.Padded(`{"conclusion":"…"}`, n))), allow()))
	}, "invalid_result", "setting: max-result")
	limittest.Edge(t, "gate.list-items", func(n int) any {
		return try(`{"op":"budget","answers":[` + limittest.List(`"a"`, n) + `]}`)
	}, "bad_request", "more than 65536 items")
	limittest.Edge(t, "gate.tool-reply", func(n int) any {
		output.Text = limittest.Text(n)
		return try(useTool("a", "{}"))
	}, "too_large", "setting: max-request")
	limittest.Edge(t, "gate.tool-error", func(n int) any {
		fault = errors.New(limittest.Text(n))
		return fmt.Sprint(try(useTool("a", "{}")))
	}, "tool_failed", "[cut from 4001 bytes]")
	limittest.Edge(t, "gate.denial", func(n int) any {
		fault = abi.Errorf(abi.Denied, "%s", limittest.Text(n))
		return denialsOf(useTool("a", "{}"))
	}, "[cut from 501 bytes]")
	limittest.Edge(t, "gate.denials", func(n int) any {
		var calls []string
		for i := range n {
			calls = append(calls, useTool(fmt.Sprint("b", i), "{}"))
		}
		return denialsOf(calls...)
	}, "there were more than these 50")
	limittest.Edge(t, "name.size", func(n int) any { return try(save(limittest.Text(n), "")) }, "bad_request", "up to 128")

	limittest.Edge(t, "gate.saved-bytes", func(n int) any { return try(save("a", limittest.Text(n))) }, "too_large", "setting: max-artifacts")
	limittest.Edge(t, "gate.given-bytes", func(n int) any {
		return start(abi.Brief{Goal: "a", Resources: []abi.Resource{{Name: "a", Artifact: true, Content: limittest.Text(n + 8<<10 - len("a"))}}})
	}, "invalid_brief", "setting: max-artifacts")
	limittest.Edge(t, "gate.artifacts", func(n int) any {
		var saves []any
		for i := range n {
			saves = append(saves, save(fmt.Sprint(i), ""))
		}
		return try(saves...)
	}, "too_large", "may save 64 artifacts")
	limittest.Edge(t, "gate.artifacts", func(n int) any {
		return start(abi.Brief{Goal: "a", Resources: slices.Repeat([]abi.Resource{{Name: "a", Artifact: true, Content: "b"}}, n)})
	}, "may name 64 artifacts")
	limittest.Edge(t, "gate.page", func(n int) any { return try(save("a", limittest.Text(n)), read(0, "a", 0, 0)) }, `"next":16384`)
	limittest.Edge(t, "gate.most-page", func(n int) any { return try(save("a", limittest.Text(n)), read(0, "a", 0, int64(n))) }, `"next":262144`)

	readLog := abi.Request{Op: abi.OpReadLog, MaxBytes: 1}
	limittest.Edge(t, "gate.log-step", func(n int) any { return try(abi.Request{Op: abi.OpLog, Text: limittest.Text(n)}, readLog) }, "[cut from 501 bytes]")
	limittest.Edge(t, "gate.log-detail", func(n int) any {
		return try(abi.Request{Op: abi.OpLog, Text: "a", Detail: limittest.Text(n)}, readLog)
	}, "[cut from 4097 bytes]")
	limittest.Edge(t, "gate.log", func(n int) any {
		const size, added = 256, 48
		entries := times(n/size-1, abi.Request{Op: abi.OpLog, Text: limittest.Text(size - added)})
		return try(append(entries, abi.Request{Op: abi.OpLog, Text: limittest.Text(size - added + n%size)}, readLog)...)
	}, `"first":1,`)
	limittest.Edge(t, "gate.listed-goal", func(n int) any {
		result, _ := journalled.Lead(t.Context(), func(func([]byte) []byte) {}, abi.Brief{Goal: limittest.Text(n)}, allow())
		records, err := kept.Records(t.Context(), result.RunID)
		if err != nil {
			return err
		}
		return records[0].Start.Goal
	}, "[cut from 501 bytes]")
}

func TestLimitOfAPoll(t *testing.T) {
	r := newRuntime(t, runtime.Options{})
	limittest.Edge(t, "gate.poll", func(n int) any {
		// The guest exits with the call's error number. Memory of zeroes holds subscriptions to a clock.
		m := wasmtest.New().Type(4, 1).Type(1, 0).Func(2, 0, "").Func(3, 0, "")
		m.Func(0, 0, fmt.Sprintf("i32.const 0 i32.const 65536 i32.const %d i32.const 131000 call 0 call 1", n))
		m.Memories[0].Min = 2
		m.Imports = []wasm.Import{{Module: "wasi_snapshot_preview1", Name: "poll_oneoff"}, {Module: "wasi_snapshot_preview1", Name: "proc_exit", Index: 1}}
		m.Exports = append(m.Exports, wasm.Export{Name: abi.RunExport, Index: 2})
		ending := outcomeOf(loadAndRun(t, r, m.Encode(), allow()))
		if errors.Is(ending.(error), abi.NoResult) {
			return nil
		}
		return ending
	}, "code 28")
}

// With a limit over 2 GiB, this guest's second access lands in the host's memory.
func TestTheHighestConstantAddressIsTheGuests(t *testing.T) {
	pages := limittest.Figure(t, "run.most-memory") - 1 // its globals count too
	module := wasmtest.New().Func(0, 0, "").Func(0, 1, fmt.Sprintln("i32.const", int32(pages<<16-4),
		"local.tee 0 i32.const 77 i32.store 0 call 0 local.get 0 i32.load 0 i32.const 77 i32.sub if unreachable end"))
	module.Memories[0].Min = uint32(pages)
	module.Exports = append(module.Exports, wasm.Export{Name: abi.RunExport, Index: 1})
	r := newRuntime(t, runtime.Options{Limits: abi.Limits{Memory: int64(pages+1) << 16}})
	result, err := loadAndRun(t, r, module.Encode(), allow())
	if err != nil || result.Failure == nil || result.Failure.Reason != abi.NoResult {
		t.Errorf("it ends with %v, %v; want it to return without a result", result.Failure, err)
	}
}
