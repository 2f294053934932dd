package soak

import (
	"flag"
	"fmt"
	"math"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/airlock/airlock/runtime/internal/guesttest"
	"github.com/airlock/airlock/runtime/internal/level"
)

var (
	runs = flag.Int("runs", 400, "the number of runs after the warm-up")
	seed = flag.Uint64("seed", 1, "picks each run's kind, and when it is cancelled")
)

const workers = 48

var (
	// closedSlack is what may be left after Close. Go keeps the records of as many goroutines
	// as there ever were at once, and the stacks of its threads.
	closedSlack = level.Level{Heap: 1, Memory: 16}
	// liveSlack adds what an open runtime keeps for reuse, and may not have had all of after its warm-up.
	// The store has up to 9 connections, each with 2 descriptors and a cache of 2 MiB. Each of the
	// resident modules has up to 16 spare memories, of 2 mappings each.
	liveSlack = level.Level{Descriptors: 16, Mappings: 2 * 16 * residentCount, Mapped: 16 * residentCount * runMemory >> 20, Heap: 1, Memory: 40}
)

func TestSoak(t *testing.T) {
	if !level.HasProc() {
		t.Log("descriptors, mappings and the process's memory are skipped: this system has no /proc/self/smaps")
	}
	if build, _ := debug.ReadBuildInfo(); slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Log("mappings and the process's memory are skipped: the race detector never returns its own, which look like a guest's")
		for _, slack := range []*level.Level{&closedSlack, &liveSlack} {
			slack.Mappings, slack.Mapped, slack.Memory = math.MaxInt32, math.Inf(1), math.Inf(1)
		}
	}
	guesttest.Puppet(t)
	server, cache := newServer(t), t.TempDir()
	chart := newChart(t, server)
	cold := chart.add("cold", level.Measure(), nil)

	// What a process sets up once is not a runtime's: the tokenizer's table, compressors, and the page map's descriptor.
	rehearsal := newRig(t, server, cache)
	rehearsal.eachKind()
	rehearsal.close()
	before := chart.settle("before New", cold, onlyGoroutinesAnd(1), nil)

	r := newRig(t, server, cache)
	r.eachKind()
	r.mix(min(*runs/4, 2000))
	warm := chart.settle("warmed up", level.Level{Goroutines: before.Goroutines + r.goroutines}, onlyGoroutinesAnd(math.MaxInt32), r)
	samples := min(max(*runs/1000, 2), 10)
	for done, i := 0, 1; i <= samples && !t.Failed(); i++ {
		next := *runs * i / samples
		r.mix(next - done)
		done = next
		chart.settle(fmt.Sprint(done, " runs"), warm, liveSlack, r)
	}
	endings := r.tally.String()
	r.close()
	chart.settle("after Close", before, closedSlack, nil)
	t.Log("how each kind ended:\n" + endings)
}

// onlyGoroutinesAnd returns a slack that allows no more goroutines, so many descriptors, and any amount of the rest.
func onlyGoroutinesAnd(descriptors int) level.Level {
	return level.Level{Descriptors: descriptors, Mappings: math.MaxInt32, Mapped: math.Inf(1), Heap: math.Inf(1), Memory: math.Inf(1)}
}

// eachKind runs every kind, with the journal and without.
func (r *rig) eachKind() {
	r.share(2*len(kinds), func(i int, trial *trial) { trial.try(&kinds[i/2], i%2 == 0) })
}

// mix runs kinds by their weights, and journals a tenth.
func (r *rig) mix(count int) {
	var lots []*kind
	for i := range kinds {
		lots = append(lots, slices.Repeat([]*kind{&kinds[i]}, kinds[i].weight)...)
	}
	r.share(count, func(_ int, trial *trial) { trial.try(pick(trial, lots...), trial.random.IntN(10) == 0) })
}

// share spreads trials over the workers, and audits the rig when all have ended.
func (r *rig) share(count int, work func(int, *trial)) {
	var taken atomic.Int64
	var all sync.WaitGroup
	for range workers {
		all.Go(func() {
			for i := int(taken.Add(1)) - 1; i < count && !r.t.Failed(); i = int(taken.Add(1)) - 1 {
				work(i, r.newTrial(r.trials+i))
			}
		})
	}
	all.Wait()
	r.trials += count
	r.audit()
}
