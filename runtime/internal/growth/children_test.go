//go:build unix

package growth

import (
	"context"
	"slices"
	"sync"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/build"
	"github.com/airlock/airlock/runtime"
)

var childJobs = []job{
	{"children/delegate", 200, "children in one request", func(l *lab, n int) func() {
		return l.parent(n, tasks(abi.OpDelegate, n))
	}},
	{"children/spawn", 200, "children, spawned one by one and then waited for", func(l *lab, n int) func() {
		return l.parent(n, append(slices.Repeat([]abi.Request{tasks(abi.OpSpawn, 1)}, n), waits(n)...)...)
	}},
	{"children/cancel", 200, "children, cancelled from the last", func(l *lab, n int) func() {
		// Each child waits for an answer, so all are alive at once.
		check(l.start(runtime.Options{}).Register("child", l.script(abi.Request{Op: abi.OpAsk, Questions: []string{"Which?"}})))
		cancels := listOf(n, func(i int) abi.Request { return abi.Request{Op: abi.OpCancel, Handle: n - i} })
		agent := l.script(slices.Concat([]abi.Request{tasks(abi.OpDelegate, n)}, cancels)...)
		return l.run(agent, anyBrief, allowAll, l.hasChildren(n))
	}},
	{"children/depth", 10, "generations, with the limit on depth raised", func(l *lab, n int) func() {
		options := runtime.RunOptions{Allow: []string{"Agent"}, Limits: abi.Limits{Depth: int64(n)}}
		return l.run(l.planner("descend"), abi.Brief{Input: encoded(n)}, options, l.hasChildren(n))
	}},
	{"plan/chain", 40, "steps, each after the one before", planning("chain")},
	{"plan/gather", 40, "steps, the last after all the others", planning("gather")},
	{"plan/extend", 40, "steps, each added after a result", planning("extend")},
	{"plan/retry", 40, "results, and a step replaced after every other", planning("retry")},
	{"plan/conflicts", 50, "results of 3 sentences, compared", func(l *lab, n int) func() {
		conclusions := listOf(n, func(int) string { return l.sentence() + " " + l.sentence() + " " + l.sentence() })
		conclusions[0], conclusions[n-1] = "The ferry leaves at 9.", "The ferry leaves at 10."
		return l.run(l.planner("compare"), abi.Brief{Input: encoded(conclusions)}, allowAll, l.concludes("leaves at 10"))
	}},
}

// parent plays requests that start n children, each of which reads its brief and finishes.
func (l *lab) parent(n int, requests ...abi.Request) func() {
	check(l.start(runtime.Options{}).Register("child", l.script(readBrief)))
	return l.run(l.script(requests...), anyBrief, allowAll, l.hasChildren(n))
}

func waits(n int) []abi.Request { return slices.Repeat([]abi.Request{{Op: abi.OpWait}}, n) }

func planning(entry string) func(*lab, int) func() {
	return func(l *lab, n int) func() {
		return l.run(l.planner(entry), abi.Brief{Input: encoded(n)}, allowAll, l.hasChildren(n))
	}
}

var buildPlanner = sync.OnceValues(func() ([]byte, error) { return build.Go(context.Background(), "./planner") })

func (l *lab) planner(entry string) abi.Agent {
	return l.entry(must(l.start(runtime.Options{CacheDir: cacheDir}).Load(l.ctx, must(buildPlanner()))), entry)
}

func (l *lab) entry(module abi.Agent, name string) abi.Agent {
	agent, found := module.Sibling(name)
	if !found {
		l.Fatalf("the module has no entry %q", name)
	}
	return agent
}

// An agent that delegates to its own code gets a list of grants for each pair of its
// ancestors. Copying them anew for each list would allocate over 400 MiB here.
func TestGrantsAreCopiedOnceForEachGeneration(t *testing.T) {
	const generations, most = 100, 150 * mebibyte
	chain := newTrial(t, job{prepare: func(l *lab, n int) func() {
		// The last one fails, as it may have no child. That is a result for its parent.
		agent := l.start(runtime.Options{}).script(tasks(abi.OpDelegate, 1))
		check(l.Register("child", agent))
		return l.run(agent, anyBrief, runtime.RunOptions{Allow: allowAll.Allow, Limits: abi.Limits{Depth: int64(n)}}, l.hasChildren(n))
	}}, generations)
	if chain.first.allocated > most {
		t.Errorf("%d generations allocated %.0f MiB", generations, chain.first.allocated/mebibyte)
	}
}
