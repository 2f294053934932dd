package runtime_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/journal"
)

type countedReads struct {
	journal.Journal
	reads atomic.Int64
}

func (c *countedReads) Records(ctx context.Context, run string) ([]journal.Record, error) {
	c.reads.Add(1)
	return c.Journal.Records(ctx, run)
}

func TestAWorkerReadsAResumedRunOnceForAllItsChildren(t *testing.T) {
	wire, kept := &overTheWire{}, journal.NewMemory(1<<30)
	options := runtime.Options{Launcher: wire, Ledger: ledger.NewMemory(), Journal: kept}
	home, counted := newRig(t, options), &countedReads{Journal: kept}
	options.Journal = counted
	wire.roots, wire.worker = home.Runtime, newRig(t, options).Runtime

	limits := abi.Limits{Parallel: 1, ModelCalls: abi.None}
	first := home.run(within(limits, "Agent"), delegate(slices.Repeat([]abi.Task{task(nil, chat("Well?"))}, 5)...))
	limits.ModelCalls = 100
	result, err := home.Resume(t.Context(), first.RunID, within(limits, "Agent"))
	if err != nil || result.Usage.ModelCalls != 5 || counted.reads.Load() != 1 {
		t.Errorf("after %d readings: %v, %+v", counted.reads.Load(), err, result.Usage)
	}
}
