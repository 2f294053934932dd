package runtime

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/internal/schema"
	"github.com/airlock/airlock/runtime/internal/engine"
	"github.com/airlock/airlock/runtime/internal/evidence"
	"github.com/airlock/airlock/runtime/internal/leak"
	"github.com/airlock/airlock/runtime/internal/pool"
	"github.com/airlock/airlock/runtime/internal/stopwatch"
	"github.com/airlock/airlock/runtime/journal"
)

// A gate is the host's side of one instance. Every request passes it, to be
// checked against the grants, charged to the ledger and written to the journal.
type gate struct {
	runtime     *Runtime
	spec        Spec
	limits      abi.Limits
	use, passOn host.Grants
	// asks is what the agent would hold if it were granted everything.
	asks        host.Grants
	account, id string
	marks       []string
	// books is ctx without its end, for the ledger and the journal.
	ctx, books context.Context
	watch      *stopwatch.Stopwatch
	// clock is where the guest's own begins.
	clock time.Time

	lease *pool.Lease
	// held is what the host keeps on the instance's behalf, in bytes.
	held      atomic.Int64
	replySize int64

	// journal is nil if nothing is recorded, and past unless the run is resumed.
	journal journal.Journal
	writer  journal.Writer
	seq     int
	past    *past
	tape    tape
	// imposed is the error with which the gate ended the run.
	imposed error

	// told is the brief as the guest got it.
	told     *abi.Brief
	model    string
	dialogue dialogue
	family   family
	repeats  map[string]int
	asker    asker
	asked    int

	// These are what a result is checked against. outputSchemas are the
	// manifest's and the brief's, where they have one.
	shelf            evidence.Shelf
	probe            leak.Probe
	outputSchemas    []*schema.Schema
	hasChangedThings bool

	// content is the guest's last checkpoint, or its result.
	content       abi.Result
	contentSize   int64
	questions     []string
	denials       denials
	interruptions interruptions
	drafts        []draft
	draftBytes    int64
	log           workLog
}

// TakeFuel implements [engine.Host].
func (g *gate) TakeFuel(need, want int64) (int64, error) {
	taken, err := g.runtime.options.Ledger.TakeFuel(g.books, g.account, need, want)
	return taken, g.impose(err)
}

// Grow implements [engine.Host].
func (g *gate) Grow(bytes int64) error { return g.impose(g.lease.Grow(bytes)) }

func (g *gate) impose(err error) error {
	if err != nil {
		g.imposed = err
	}
	return err
}

// Serve implements [engine.Host].
func (g *gate) Serve(in *engine.Instance, request []byte) ([]byte, error) {
	reply, err := g.serve(in, request)
	return reply, g.impose(err)
}

func (g *gate) serve(sender machine, request []byte) ([]byte, error) {
	if err := g.ended(); err != nil {
		return nil, err
	}
	g.unhold(g.replySize)
	g.replySize = 0
	x := &exchange{
		machine: sender, size: int64(len(request)), key: fmt.Sprintf("%s/%d@%d", g.account, g.seq, g.spec.Attempt),
		takeover: g.spec.Takeover, seq: g.seq, began: g.watch.Used(), fuel: sender.Fuel(),
	}
	g.seq++
	if err := g.recordIntent(x, request); err != nil {
		return nil, err
	}
	// The decoded request lives as long as the host works on it.
	if err := g.lease.Grow(x.size); err != nil {
		return nil, err
	}
	defer g.lease.Shrink(x.size)

	value, stop := g.handle(x, request)
	g.denials.add(x.outcome.Denials...)
	if !x.concluded {
		if refusal, ok := errors.AsType[*abi.Error](stop); ok {
			stop = g.setReply(x, abi.Reply[any]{Error: refusal})
		} else if stop == nil && x.outcome.Reply == nil {
			stop = g.setReply(x, abi.Reply[any]{OK: &value})
		}
		if err := g.recordOutcome(g.books, x); stop == nil {
			stop = err
		}
	}
	if stop != nil {
		return nil, stop
	}
	if err := g.hold(int64(len(x.outcome.Reply))); err != nil {
		return nil, err
	}
	g.replySize = int64(len(x.outcome.Reply))
	sender.AdvanceClock(x.outcome.Elapsed)
	return x.outcome.Reply, nil
}

// ended also sees a runtime that closes, which may stop a child before its parent.
func (g *gate) ended() error {
	if g.runtime.closing.Err() != nil {
		return ErrClosed
	}
	return context.Cause(g.ctx)
}

// handle returns a reply's value, an *abi.Error for the guest, or any other
// error to end the run.
func (g *gate) handle(x *exchange, request []byte) (value any, err error) {
	if x.Request, err = abi.ParseRequest(request); err != nil {
		return nil, abi.Errorf(abi.BadRequest, "%v", err)
	}
	if g.past != nil {
		if answered, err := g.answerFromPast(x); answered {
			return nil, err
		}
	}
	return g.dispatch(x)
}

func (g *gate) dispatch(x *exchange) (any, error) {
	var nothing struct{}
	switch x.Op {
	case abi.OpBrief:
		return g.brief(x)
	case abi.OpBudget:
		return g.budget()
	case abi.OpChat:
		return nil, g.chat(x)
	case abi.OpCount:
		return g.count(x)
	case abi.OpTool:
		return g.tool(x)
	case abi.OpDelegate:
		return g.delegate(x)
	case abi.OpSpawn:
		return g.spawn(x)
	case abi.OpWait:
		return g.wait(x)
	case abi.OpAnswer:
		return nothing, g.answer(x)
	case abi.OpCancel:
		return nothing, g.cancel(x)
	case abi.OpPin:
		return g.pinResources(x)
	case abi.OpAsk:
		return g.ask(x)
	case abi.OpLog:
		return nothing, g.addToLog(x)
	case abi.OpReadLog:
		return g.readLog(x)
	case abi.OpSave:
		return g.save(x)
	case abi.OpRead:
		return g.read(x)
	case abi.OpCheck:
		return g.check(x)
	case abi.OpCheckpoint:
		return nothing, g.accept(x)
	default:
		return nil, g.finish(x)
	}
}

func (g *gate) setReply(x *exchange, reply abi.Reply[any]) (err error) {
	if x.outcome.Reply, err = abi.Encode(reply); err != nil {
		return err
	}
	// Whole milliseconds keep a guest from timing the host closely.
	x.outcome.Elapsed = (g.watch.Used() - x.began).Truncate(time.Millisecond)
	return nil
}

// hold accounts for bytes that the host keeps for the instance: replies,
// sources and its children's briefs and results. They have an allowance as
// large as its own memory limit. Children's goroutines call it too.
func (g *gate) hold(bytes int64) error {
	if bytes == 0 {
		return nil
	}
	held := g.held.Add(bytes)
	var err error
	if held > g.limits.Memory+minHeld {
		err = abi.Failf(abi.MemoryExceeded, "the host would hold %s of replies, sources and children's work for this agent, and the limit is %s",
			abi.Size(held), abi.Size(g.limits.Memory)).Over("memory", g.limits.Memory, held-bytes, bytes)
	} else {
		err = g.lease.Grow(bytes)
	}
	if err != nil {
		g.held.Add(-bytes)
	}
	return err
}

// minHeld lets a guest with a page or two of memory still delegate.
const minHeld = 64 << 10

func (g *gate) unhold(bytes int64) {
	if bytes > 0 {
		g.held.Add(-bytes)
		g.lease.Shrink(bytes)
	}
}
