package runtime_test

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/internal/guesttest"
)

func TestRunsOfOneModuleShareNothing(t *testing.T) {
	r := newRig(t, runtime.Options{})
	var runs sync.WaitGroup
	var randoms sync.Map
	for i := range 32 {
		runs.Go(func() {
			limits := abi.Limits{Memory: int64(16+i) << 20, Window: int64(1000 + i)}
			result := r.run(within(limits), "count runs", "random", `{"op":"budget"}`)
			if _, repeated := randoms.LoadOrStore(reply[string](t, result, 1), true); repeated || reply[int](t, result, 0) != 1 {
				t.Errorf("a run saw another's state or seed: %s", result.Output)
			}
			if left := reply[abi.Limits](t, result, 2); left.Memory != limits.Memory || left.Window != limits.Window {
				t.Errorf("the budget is %+v, want the run's own %+v", left, limits)
			}
		})
	}
	runs.Wait()
}

func TestAGuestSeesNoSystemButALogicalClock(t *testing.T) {
	t.Setenv("AIRLOCK_TEST_SECRET", "secret")
	log := &eventLog{}
	before := time.Now()
	result := newRig(t, runtime.Options{Events: log.add}).run(allow(), "look around", "clock", "sleep an hour", "deep json", "print")
	if got := string(reply[json.RawMessage](t, result, 0)); got != `{"args":0,"env":0,"files":false}` {
		t.Errorf("the guest saw %s", got)
	}
	if now := time.Unix(0, reply[int64](t, result, 1)); now.Before(before) || now.After(time.Now().Add(time.Second)) {
		t.Errorf("the guest's clock read %v", now)
	}
	if slept := reply[float64](t, result, 2); slept < 3600 || slept > 3601 {
		t.Errorf("an hour's sleep took %v seconds on the guest's clock", slept)
	}
	if !reply[bool](t, result, 3) {
		t.Error("JSON nested 1,000 deep did not parse")
	}
	if printed := log.events[1]; printed.Kind != runtime.Printed || printed.Text != "hello from the puppet\n" {
		t.Errorf("the second event is %+v", printed)
	}
}

func TestBadModulesAreRefusedWithTheirCause(t *testing.T) {
	good := guesttest.Module(t, "modules/finish")
	edited := func(from, to string) []byte { return []byte(strings.Replace(string(good), from, to, 1)) }
	withManifest := func(module []byte, manifest abi.Manifest) []byte {
		module, _ = manifest.AppendTo(module)
		return module
	}
	named := withManifest(good, abi.Manifest{Name: "a", Version: "1"})
	r := newRuntime(t, runtime.Options{MaxModule: 1000})
	for mention, module := range map[string][]byte{
		"not a WebAssembly module":          []byte("#!/bin/sh\n"),
		"cut short":                         good[:len(good)-5],
		"component":                         []byte("\x00asm\x0d\x00\x01\x00"),
		`does not export "airlock_run"`:     edited("airlock_run", "airlock_fun"),
		"does not export its memory":        edited("memory", "mem0ry"),
		`unknown import "cell"`:             edited("call", "cell"),
		`"airlock_v2", and this`:            edited("airlock_v1", "airlock_v2"),
		"the limit is 1000B":                append(good, make([]byte, 1000)...),
		"more than one":                     withManifest(named, abi.Manifest{Name: "b"}),
		`unknown field "verzion"`:           []byte(strings.Replace(string(named), "version", "verzion", 1)),
		`the name "a\x1b[2J"`:               withManifest(good, abi.Manifest{Name: "a\x1b[2J"}),
		"closing parenthesis":               withManifest(good, abi.Manifest{Name: "a", Tools: []string{"Read(docs"}}),
		`two agents are named "a"`:          withManifest(good, abi.Manifest{Name: "a", Entries: []abi.Manifest{{Name: "a"}}}),
		"must be (func (param i32) (result": guesttest.Module(t, "modules/wrong-signature"),
	} {
		if _, err := r.Load(t.Context(), module); !errors.Is(err, abi.InvalidModule) || !strings.Contains(err.Error(), mention) {
			t.Errorf("got %v, want invalid_module with %q", err, mention)
		}
	}
}

func TestBadBriefsFailBeforeAnythingRuns(t *testing.T) {
	r := &rig{Runtime: newRuntime(t, runtime.Options{MaxBrief: 100}), t: t}
	agent := r.register("good", guesttest.Module(t, "modules/finish"))
	for _, c := range []struct {
		brief            abi.Brief
		setting, mention string
	}{
		{abi.Brief{}, "", "neither a goal"},
		{abi.Brief{Goal: strings.Repeat("x", 101)}, "max-brief", "101B"},
		{abi.Brief{Goal: "x", Facts: make([]string, 200)}, "max-brief", "the limit is 100B"},
		{abi.Brief{Goal: "caf\xe9"}, "", "UTF-8"},
		{abi.Brief{Input: json.RawMessage("{")}, "", "not valid JSON"},
	} {
		result, _ := r.Run(t.Context(), agent, c.brief, allow())
		if wantFailure(t, result, abi.InvalidBrief, c.setting, c.mention); result.Usage.Fuel != 0 {
			t.Errorf("it burnt %d units of fuel", result.Usage.Fuel)
		}
	}
	if result, _ := r.Run(t.Context(), agent, abi.Brief{Goal: strings.Repeat("x", 100)}, allow()); result.Conclusion != "ok" {
		t.Errorf("a brief at the limit gave %v", result.Failure)
	}
}

func TestMistakesInTheSetUpAreErrors(t *testing.T) {
	model, _ := serve(t, "unlisted", nil)
	for mention, options := range map[string]runtime.Options{
		"two tools":       {Tools: []host.Tool{says("a", ""), says("a", "")}},
		`named "Agent"`:   {Tools: []host.Tool{says("Agent", "")}},
		"negative":        {Pool: -1},
		"most is 2GiB":    {Limits: abi.Limits{Memory: 2<<30 + 1}},
		"has no model":    {Aliases: map[string]host.Model{"fast": nil}},
		"-1 is not a pri": {Model: model, Prices: ledger.Prices{"unlisted": {Input: -1}}},
	} {
		if _, err := runtime.New(options); err == nil || !strings.Contains(err.Error(), mention) {
			t.Errorf("New: got %v, want %q", err, mention)
		}
	}
	r := &rig{Runtime: newRuntime(t, runtime.Options{Model: model, Tools: []host.Tool{says("weather", "")}}), t: t}
	agent := r.register("good", guesttest.Module(t, "modules/finish"))
	for mention, options := range map[string]runtime.RunOptions{
		"there are Agent, Fork, weather": allow("wether"),
		"weather takes none":             allow("weather(Oslo)"),
		"pattern is empty":               allow("Agent()"),
		`price of the model "unlisted"`:  within(abi.Limits{Cost: 1}),
		"not a number":                   within(abi.Limits{Cost: math.NaN()}),
		`account "nobody"`:               {Account: "nobody"},
	} {
		if _, err := r.Run(t.Context(), agent, script(), options); err == nil || !strings.Contains(err.Error(), mention) {
			t.Errorf("Run: got %v, want %q", err, mention)
		}
	}
}

func TestUnloadAndCloseWaitForRuns(t *testing.T) {
	arrived, proceed := make(chan struct{}), make(chan struct{})
	pause := host.Func("pause", "", func(context.Context, struct{}) (string, error) {
		arrived <- struct{}{}
		<-proceed
		return "", nil
	})
	r := newRig(t, runtime.Options{Tools: []host.Tool{pause}})
	start := func(last string) <-chan abi.Result {
		done := make(chan abi.Result, 1)
		go func() { done <- r.run(allow("pause"), useTool("pause", "{}"), last) }()
		<-arrived
		return done
	}
	finishing, spinning := start("count runs"), start("spin")
	for range 3 {
		r.Unload(r.puppet)
	}
	close(proceed)
	if result := <-finishing; !result.OK {
		t.Errorf("a run that had begun ended with %v", result.Failure)
	}
	r.Close()
	wantFailure(t, <-spinning, abi.Cancelled, "", "the runtime is closed")
	if _, err := r.Run(t.Context(), r.puppet, script(), allow()); !errors.Is(err, runtime.ErrClosed) {
		t.Errorf("after Close, Run gave %v", err)
	}
}

func TestAnUnloadedAgentDoesNotRun(t *testing.T) {
	r := &rig{Runtime: newRuntime(t, runtime.Options{}), t: t}
	agent := r.register("good", guesttest.Module(t, "modules/finish"))
	r.Unload(agent)
	if _, err := r.Run(t.Context(), agent, script(), allow()); err == nil || !strings.Contains(err.Error(), "not loaded") {
		t.Errorf("got %v", err)
	}
}
