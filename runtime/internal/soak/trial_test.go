package soak

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/internal/guesttest"
)

// A trial is one run. Its kind sets it up, and the seed and its number decide all but the timing.
type trial struct {
	*rig
	number int
	kind   string
	random *rand.Rand
	ctx    context.Context

	agent   abi.Agent
	options runtime.RunOptions
	// on is called with each of the run's events, and onReach when it comes to a tool or a fault that marks a point.
	on      func(runtime.Event)
	onReach func()
	// served counts the tokens that the server reported.
	served atomic.Int64

	mu sync.Mutex
	// faults are the server's answers to the next calls.
	faults []fault
	// alive and charged are what the events say.
	alive   int
	charged int64
	// bill is that of the attempts so far.
	bill abi.Usage
}

type trialKey struct{}

func trialOf(ctx context.Context) *trial { return ctx.Value(trialKey{}).(*trial) }

func (r *rig) newTrial(number int) *trial {
	t := &trial{rig: r, number: number, random: rand.New(rand.NewPCG(*seed, uint64(number))), agent: r.puppet}
	t.options = runtime.RunOptions{ID: runtime.NewRunID(), Allow: []string{"*"}, Account: everyRun.ID, Limits: abi.Limits{Memory: runMemory}}
	return t
}

func (t *trial) try(k *kind, journalled bool) {
	if t.kind = k.name; journalled {
		t.journal()
	}
	t.server.trials.Store(t.options.ID, t)
	defer t.server.trials.Delete(t.options.ID)
	// This context never ends, as a server's would not, so whatever a run leaves hanging on it stays.
	t.ctx = context.WithValue(t.t.Context(), trialKey{}, t)
	k.play(t)
}

func (t *trial) journal() { t.options.Tenant = journalledTenant }

func (t *trial) errorf(format string, args ...any) {
	t.t.Errorf("run %d of seed %d (%s): %s", t.number, *seed, t.kind, fmt.Sprintf(format, args...))
}

func pick[T any](t *trial, choices ...T) T { return choices[t.random.IntN(len(choices))] }

// soon is up to 16 ms, and as likely to be of one order of magnitude as of another.
func (t *trial) soon() time.Duration {
	return time.Duration(t.random.Int64N(int64(4*time.Microsecond) << t.random.IntN(13)))
}

// canceller returns a function that cancels the run soon after.
func (t *trial) canceller() func() {
	ctx, cancel := context.WithCancel(t.ctx)
	t.ctx = ctx
	delay := t.soon()
	return func() { time.AfterFunc(delay, cancel) }
}

func (t *trial) reach() {
	if t.onReach != nil {
		t.onReach()
	}
}

func (t *trial) nextFault() (next fault) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.faults) > 0 {
		next, t.faults = t.faults[0], t.faults[1:]
	}
	return next
}

func (t *trial) observe(event runtime.Event) {
	if t.on != nil {
		t.on(event)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	switch event.Kind {
	case runtime.Started:
		t.alive++
	case runtime.Finished:
		t.alive--
	default:
		t.charged += event.Charge.TotalTokens
	}
}

// endingOf returns the status, or else the failure's reason and any setting.
func endingOf(result abi.Result) string {
	if f := result.Failure; f != nil {
		return strings.TrimSuffix(string(f.Reason)+":"+f.Setting, ":")
	}
	return string(result.Status)
}

// endings are those that a kind allows. A reason alone stands for any setting.
type endings []string

// run has the agent follow the steps, if it is the puppet.
func (t *trial) run(allowed endings, steps ...any) abi.Result {
	result, err := t.Run(t.ctx, t.agent, guesttest.Script(steps...), t.options)
	return t.check(allowed, result, err)
}

// resume goes on under a new context.
func (t *trial) resume(allowed endings) abi.Result {
	t.kind += ", resumed"
	result, err := t.Resume(context.WithoutCancel(t.ctx), t.options.ID, t.options)
	return t.check(allowed, result, err)
}

func (t *trial) check(allowed endings, result abi.Result, err error) abi.Result {
	if err != nil {
		t.errorf("it did not start: %v", err)
		return result
	}
	ending := endingOf(result)
	t.tally.add(t.kind, ending)
	if !slices.Contains(allowed, ending) && (result.Failure == nil || !slices.Contains(allowed, string(result.Failure.Reason))) {
		t.errorf("it ended as %s (%v), want one of %q", ending, result.Failure, allowed)
	}
	t.checkBill(result.Usage)
	if t.options.Tenant == journalledTenant {
		t.checkJournal(result)
	}
	return result
}

// checkJournal replays half of the runs.
func (t *trial) checkJournal(result abi.Result) {
	kept, err := t.store.Run(t.t.Context(), result.RunID)
	if err != nil || kept.Status != result.Status || kept.Usage.TotalTokens != result.Usage.TotalTokens {
		t.errorf("it ended as %s with %d tokens, and the store has %+v (error %v)", result.Status, result.Usage.TotalTokens, kept, err)
	}
	use := pick(t, "kept", "replayed")
	if t.tally.add("journal: all kinds", use); use == "kept" {
		return
	}
	ctx, cancel := context.WithTimeout(t.t.Context(), patience)
	defer cancel()
	again, err := t.Replay(ctx, result.RunID, runtime.ReplayOptions{})
	if err != nil || again.Usage != result.Usage || !reflect.DeepEqual(again.Failure, result.Failure) {
		t.errorf("it ended as %s, and its replay as %s (error %v)", endingOf(result), endingOf(again), err)
	}
}

func (t *trial) checkBill(bill abi.Usage) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.alive != 0 || t.charged != bill.TotalTokens {
		t.errorf("its bill has %d tokens, its events have %d, and %d of its instances have not finished", bill.TotalTokens, t.charged, t.alive)
	}
	// A call that is stopped may never read the server's count.
	if counted := bill.TotalTokens - bill.EstimatedTokens; counted > t.served.Load() || counted < t.served.Load() && bill.EstimatedTokens == 0 {
		t.errorf("the server reported %d tokens, and the bill is %+v", t.served.Load(), bill)
	}
	// A resumed run's bill includes its earlier attempts, but for their fuel and children.
	earlier := t.bill
	t.books.add(bill.Plus(abi.Usage{
		TotalTokens: -earlier.TotalTokens, PromptTokens: -earlier.PromptTokens, CompletionTokens: -earlier.CompletionTokens,
		EstimatedTokens: -earlier.EstimatedTokens, ModelCalls: -earlier.ModelCalls, ToolCalls: -earlier.ToolCalls,
	}))
	t.bill = bill
}

// load makes a module the trial's agent. It may fail in one of the allowed ways.
func (t *trial) load(module []byte, allowed endings) (loaded bool) {
	agent, err := t.Load(t.ctx, module)
	if failure, _ := errors.AsType[*abi.Failure](err); failure != nil && slices.Contains(allowed, string(failure.Reason)) {
		t.tally.add(t.kind, "not loaded")
	} else if err != nil {
		t.errorf("it did not load: %v, want one of %q", err, allowed)
	}
	t.agent = agent
	return err == nil
}
