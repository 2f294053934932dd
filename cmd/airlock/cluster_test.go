//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/build"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/openai/openaitest"
	"github.com/airlock/airlock/internal/postgrestest"
	"github.com/airlock/airlock/internal/temporaltest"
	"github.com/airlock/airlock/runtime/journal"
)

// agentStarted is what a worker logs of each instance.
const agentStarted = "started"

// optIn keeps these tests from the others' load, under which workers would miss their heartbeats.
func optIn(t *testing.T) {
	if t.Helper(); os.Getenv("AIRLOCK_E2E") != "1" {
		t.Skip("this takes minutes: set AIRLOCK_E2E=1 to run it")
	}
}

func TestClusterResearchIsTheSameOnThreeWorkers(t *testing.T) {
	optIn(t)
	sources, _ := filepath.Abs("../../../shared/data/sources")
	if _, err := os.Stat(sources); err != nil {
		t.Skip("the shared sources are not beside this checkout")
	}
	const question = "What did the LMP acronym stand for regarding the Block II launch positions?"
	f := newFleet(t, temporaltest.Address(t), postgrestest.URL(t), sources, "10s")
	alone := f.outcome(f.start("run", "research", question, "--json", "--dir", sources))
	hands := f.hire(1, 2)
	onOne := f.outcome(f.research(question))
	hands = append(hands, f.hire(2, 2)...)
	run := f.research(question)
	onThree := f.outcome(run)

	if !alone.OK || !alone.Evidence[0].Verified || !strings.Contains(run.stderr.String(), "0.1") {
		t.Fatalf("in one process: %+v\nThe progress on three: %s", alone, &run.stderr)
	}
	for _, got := range []abi.Result{onOne, onThree} {
		got.RunID, got.Usage.Fuel, got.Usage.PeakMemory = alone.RunID, alone.Usage.Fuel, alone.Usage.PeakMemory
		if !reflect.DeepEqual(got, alone) {
			t.Errorf("got %+v, want %+v", got, alone)
		}
	}
	for i, h := range hands {
		part := slices.DeleteFunc(h.logged(agentStarted), func(line logLine) bool { return line.Run != onThree.RunID })
		if t.Logf("worker %d ran %d of %d instances", i, len(part), onThree.Usage.Children+1); len(part) == 0 {
			t.Errorf("worker %d did nothing", i)
		}
	}
	for _, command := range []string{"show", "replay"} {
		if p := f.start(command, onThree.RunID); p.Wait() != nil {
			t.Errorf("%s: %s%s", command, &p.stdout, &p.stderr)
		}
	}
}

func TestClusterRunsOutlastFaults(t *testing.T) {
	optIn(t)
	const files, budget = 24, 60_000
	temporal, database := temporaltest.NewServer(t), postgrestest.NewServer(t)
	f := newFleet(t, temporal.Address, database.URL(t), timetable(t, files), "3s")
	var hold atomic.Pointer[func(openaitest.Request)]
	hold.Store(new(func(openaitest.Request) {}))
	server := f.useModel(func(request openaitest.Request) { (*hold.Load())(request) })
	hands, kept := f.hire(3, 2), f.open()
	whole := f.outcome(f.research(ferryQuestion, "--tokens", fmt.Sprint(budget)))
	if !whole.OK || whole.Usage.Children != files {
		t.Fatalf("with no fault: %+v", whole)
	}
	// rootsWorker has children too, since it has as many slots as the others.
	rootsWorker := func(before [3]int) int {
		for i, h := range hands {
			if slices.ContainsFunc(h.logged(agentStarted)[before[i]:], func(line logLine) bool { return line.Path == "0" }) {
				return i
			}
		}
		panic("no worker has logged the root")
	}

	for _, fault := range []struct {
		name string
		// strike is called with every slot in a model call. What it returns is called when the run has ended.
		strike func(victim int, release func()) (afterwards func())
	}{
		{"a worker is killed", func(victim int, _ func()) func() {
			f.check(hands[victim].Process.Kill())
			return func() { hands[victim] = f.hire(1, 2)[0] }
		}},
		{"a worker is paused past its heartbeat", func(victim int, release func()) func() {
			takeovers := func() (count int) {
				for _, h := range hands {
					count += len(h.logged("taking an instance over"))
				}
				return count
			}
			f.check(hands[victim].Process.Signal(syscall.SIGSTOP))
			// It wakes with replies to record, while its successors are at work.
			before, began := takeovers(), time.Now()
			for release(); takeovers() < before+3 && time.Since(began) < 30*time.Second; {
				time.Sleep(10 * time.Millisecond)
			}
			f.check(hands[victim].Process.Signal(syscall.SIGCONT))
			return func() {}
		}},
		{"Temporal restarts", func(_ int, release func()) func() {
			defer time.AfterFunc(time.Second, release).Stop()
			temporal.Restart(t, 4*time.Second)
			return func() {}
		}},
		{"PostgreSQL restarts", func(_ int, release func()) func() {
			defer time.AfterFunc(50*time.Millisecond, release).Stop()
			database.Restart(t, postgrestest.Fast)
			return func() {}
		}},
		{"PostgreSQL crashes", func(_ int, release func()) func() {
			release()
			database.Restart(t, postgrestest.Immediate)
			return func() {}
		}},
	} {
		t.Log(fault.name)
		var calls atomic.Int64
		var before [3]int
		for i, h := range hands {
			before[i] = len(h.logged(agentStarted))
		}
		full := make(chan struct{})
		released, release := context.WithCancel(t.Context())
		hold.Store(new(func(openaitest.Request) {
			call := calls.Add(1)
			if call == 8+6 {
				close(full)
			}
			if call > 8 {
				<-released.Done()
			}
		}))
		earlier := len(server.Requests())
		run := f.research(ferryQuestion, "--tokens", fmt.Sprint(budget))
		<-full
		afterwards := fault.strike(rootsWorker(before), release)
		release()
		got := f.outcome(run)
		afterwards()

		bill, id := got.Usage, got.RunID
		if got.RunID, got.Usage = whole.RunID, whole.Usage; !reflect.DeepEqual(got, whole) {
			t.Errorf("%s: got %+v, want %+v", fault.name, got, whole)
		}
		seen, cut := map[string]int{}, cutCalls(f, kept, id)
		for _, request := range server.Requests()[earlier:] {
			seen[promptOf(request.Chat)]++
		}
		for prompt, times := range seen {
			if times > 1+cut[prompt] {
				t.Errorf("%s: the server saw %d times a call that was cut %d times: %q", fault.name, times, cut[prompt], prompt)
			}
		}
		if bill.TotalTokens > budget || bill.TotalTokens < calls.Load()*tokensPerCall || bill.TotalTokens-bill.EstimatedTokens != whole.Usage.TotalTokens || bill.Children != files {
			t.Errorf("%s: the server saw %d calls, and the bill is %+v", fault.name, calls.Load(), bill)
		}
		if replay := f.start("replay", id); replay.Wait() != nil {
			t.Errorf("%s: it does not replay: %s%s", fault.name, &replay.stdout, &replay.stderr)
		}
		t.Logf("%s: %d calls were cut, and %d seen again; %d tokens against %d", fault.name, len(cut), int(calls.Load())-len(seen), bill.TotalTokens, whole.Usage.TotalTokens)
	}
}

// cutCalls counts the model calls that have no reply in the journal, by their prompts.
func cutCalls(f *fleet, kept journal.Reader, run string) map[string]int {
	records, err := kept.Records(f.t.Context(), run)
	f.check(err)
	cut := map[string]int{}
	for _, record := range records {
		for frame, err := range kept.Frames(f.t.Context(), record.Writer) {
			if f.check(err); frame.Stake != nil && (frame.Outcome == nil || frame.Outcome.Reply == nil) {
				request, err := abi.ParseRequest(frame.Intent.Request)
				f.check(err)
				cut[promptOf(request.Chat)]++
			}
		}
	}
	return cut
}

func TestClusterChildrenRaceForOneBudget(t *testing.T) {
	optIn(t)
	const children, budget = 200, 40_000
	f := newFleet(t, temporaltest.Address(t), postgrestest.URL(t), t.TempDir(), "30s")
	var billed, calls atomic.Int64
	allHere, begin := context.WithTimeout(t.Context(), 3*time.Minute)
	defer begin()
	server := openaitest.NewServer(t, func(request openaitest.Request) openaitest.Response {
		// The race begins when every child is in its first call.
		if calls.Add(1) == children {
			begin()
		}
		<-allHere.Done()
		// It takes all that it may.
		billed.Add(8 + request.MaxTokens)
		return openaitest.Response{Content: "Yes.", Usage: &host.TokenUsage{Prompt: 8, Completion: request.MaxTokens}}
	})
	f.model = []string{"--model", "gpt-4", "--base-url", server.URL}
	hands := f.hire(3, children/3+4)
	result := f.outcome(f.start("run", herdModule(t), "--json", "--temporal", f.temporal, "--allow", "Agent",
		"--input", fmt.Sprintf(`{"children":%d,"calls":1000}`, children), "--parallel", fmt.Sprint(children), "--tokens", fmt.Sprint(budget)))

	t.Logf("the server billed %d of %d tokens, in %d calls: %s", billed.Load(), budget, calls.Load(), result.Conclusion)
	if errors.Is(allHere.Err(), context.DeadlineExceeded) || billed.Load() > budget || billed.Load() < budget/2 || result.Usage.TotalTokens != billed.Load() || result.Conclusion != fmt.Sprintf("map[tokens_exceeded:%d]", children) {
		t.Errorf("got %+v", result)
	}
	for i, h := range hands {
		if len(h.logged(agentStarted)) == 0 {
			t.Errorf("worker %d did nothing", i)
		}
	}
}

func herdModule(t testing.TB) string {
	path := filepath.Join(t.TempDir(), "herd.wasm")
	module, err := build.Go(t.Context(), "./testdata/herd")
	if err == nil {
		module, err = abi.Manifest{Name: "herd", Tools: []string{"Agent"}}.AppendTo(module)
	}
	if err := errors.Join(err, os.WriteFile(path, module, 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}
