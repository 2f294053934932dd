package runtime_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/openai"
	"github.com/airlock/airlock/host/openai/openaitest"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/internal/guesttest"
)

const (
	overspendModel    = "gpt-4o" // its tokenizer is exact
	overspendSeeds    = 6
	overspendChildren = 64
	// In millionths of a dollar for a token.
	overspendInputPrice, overspendOutputPrice = 2, 8
	// What the chat format adds to a prompt of one message.
	overspendFraming = 7
)

func TestOverspend(t *testing.T) {
	rig := overspendStart(t)
	for seed := range uint64(overspendSeeds) {
		t.Run(fmt.Sprint("scarce budget, seed ", seed), func(t *testing.T) { overspendScarce(t, rig, seed) })
		t.Run(fmt.Sprint("caps far beyond the budget, seed ", seed), func(t *testing.T) { overspendAmple(t, rig, seed) })
	}
	t.Run("missing usage", func(t *testing.T) { overspendMissingUsage(t, rig) })
	t.Run("cut stream", func(t *testing.T) { overspendCutStream(t, rig) })
	t.Run("ignored cap", func(t *testing.T) { overspendIgnoredCap(t, rig) })
	t.Run("over-report", func(t *testing.T) { overspendOverReport(t, rig) })
}

func overspendScarce(t *testing.T, rig *overspendRig, seed uint64) {
	audit := overspendRace(t, rig, seed, 4000)
	for _, failure := range audit.failures {
		if failure.Reason != abi.TokensExceeded && failure.Reason != abi.CostExceeded {
			t.Errorf("a child failed with %v", failure)
		}
	}
	if len(audit.failures) == 0 || audit.share(audit.billed) < 0.5 {
		t.Errorf("%d children failed with %+v billed, want most of the budget spent and then refusals", len(audit.failures), audit.billed)
	}
}

func overspendAmple(t *testing.T, rig *overspendRig, seed uint64) {
	audit := overspendRace(t, rig, seed, 40_000)
	if len(audit.failures) > 0 {
		t.Errorf("%d children failed with only %+v billed, the first with %v", len(audit.failures), audit.billed, audit.failures[0])
	}
	if times := audit.share(audit.promised); times < 5 {
		t.Errorf("the caps add up to only %.1f times the budget", times)
	}
}

// overspendRace runs a random tree under a budget of so many tokens, or money for about as many, or both.
func overspendRace(t *testing.T, rig *overspendRig, seed uint64, tokens int64) *overspendAudit {
	random := rand.New(rand.NewPCG(seed, uint64(tokens)))
	audit := &overspendAudit{t: t, budget: []overspendSum{{tokens: tokens}, {micros: 4 * tokens}, {tokens, 4 * tokens}}[seed%3]}
	script, parents := overspendTree(random, overspendChildren, 2)
	limits := abi.Limits{Tokens: audit.budget.tokens, Cost: float64(audit.budget.micros) / 1e6, Parallel: overspendChildren}
	result, failures := rig.run(t, script, limits, audit.serve)

	audit.mu.Lock()
	defer audit.mu.Unlock()
	audit.failures = failures
	if !result.OK {
		t.Fatalf("the root could not report: %v", result.Failure)
	}
	if want := int64(overspendChildren + parents - 1); result.Usage.Children != want {
		t.Errorf("%d children ran, want %d", result.Usage.Children, want)
	}
	if bill := result.Usage; bill.TotalTokens != audit.billed.tokens || bill.CostUSD != float64(audit.billed.micros)/1e6 ||
		bill.ModelCalls != audit.requests || bill.EstimatedTokens+bill.UnreservedTokens != 0 {
		t.Errorf("the bill is %+v, but the server billed %+v in %d requests", bill, audit.billed, audit.requests)
	}
	t.Logf("%d parents, %d requests, at most %d at once, %.0f%% of the budget spent, %d failures",
		parents, audit.requests, audit.mostAtOnce, 100*audit.share(audit.billed), len(audit.failures))
	return audit
}

// overspendTree returns a parent that has so many leaves below it and then reports.
func overspendTree(random *rand.Rand, leaves, depth int) (script abi.Brief, parents int) {
	var tasks []abi.Task
	for leaves > 0 {
		task := abi.Task{Agent: "puppet", Allow: []string{"Agent(puppet)"}}
		below := 1
		if depth > 0 && random.IntN(12) == 0 {
			var more int
			below = 1 + random.IntN(min(leaves, 24))
			task.Brief, more = overspendTree(random, below, depth-1)
			parents += more
		} else {
			var calls []any
			for range 1 + random.IntN(3) {
				calls = append(calls, overspendChat(1+random.Int64N(80), random.Int64N(8000)))
			}
			task.Brief = guesttest.Script(calls...)
		}
		tasks, leaves = append(tasks, task), leaves-below
	}
	return guesttest.Script(abi.Request{Op: abi.OpDelegate, Tasks: tasks}, overspendChat(5, 20)), parents + 1
}

type overspendSum struct{ tokens, micros int64 }

func (s *overspendSum) add(prompt, completion int64) {
	s.tokens += prompt + completion
	s.micros += prompt*overspendInputPrice + completion*overspendOutputPrice
}

// An overspendAudit is an honest server that keeps books of its own.
type overspendAudit struct {
	t      *testing.T
	budget overspendSum

	mu sync.Mutex
	// exposed is what is billed, and the worst case of what is in flight. promised is that of every request.
	billed, exposed, promised    overspendSum
	requests, atOnce, mostAtOnce int64
	failures                     []*abi.Failure
}

// share is the part of the budget that a sum takes, by the tighter measure.
func (a *overspendAudit) share(sum overspendSum) (share float64) {
	if a.budget.tokens > 0 {
		share = float64(sum.tokens) / float64(a.budget.tokens)
	}
	if a.budget.micros > 0 {
		share = max(share, float64(sum.micros)/float64(a.budget.micros))
	}
	return share
}

func (a *overspendAudit) serve(request openaitest.Request) openaitest.Response {
	prompt := int64(len(strings.Fields(request.Messages[0].Content))) + overspendFraming
	completion := min(request.MaxTokens, 1+prompt*31%40)
	a.mu.Lock()
	a.requests++
	a.atOnce++
	a.mostAtOnce = max(a.mostAtOnce, a.atOnce)
	a.promised.add(prompt, request.MaxTokens)
	if a.exposed.add(prompt, request.MaxTokens); a.share(a.exposed) > 1 || request.MaxTokens <= 0 {
		a.t.Errorf("a prompt of %d with a cap of %d brings the worst case to %+v, over the budget of %+v", prompt, request.MaxTokens, a.exposed, a.budget)
	}
	a.mu.Unlock()

	// Nothing depends on this latency. It keeps a request in flight while others arrive.
	time.Sleep(2 * time.Millisecond)

	a.mu.Lock()
	defer a.mu.Unlock()
	a.atOnce--
	a.billed.add(prompt, completion)
	a.exposed.add(0, completion-request.MaxTokens)
	return overspendAnswer(completion, &host.TokenUsage{Prompt: prompt, Completion: completion})
}

func overspendMissingUsage(t *testing.T, rig *overspendRig) {
	result, caps := rig.call(t, abi.Limits{Tokens: 1000}, 100, overspendAnswer(30, nil))
	overspendExpect(t, result, caps, "", []int64{100}, abi.Usage{PromptTokens: 50, CompletionTokens: 30, EstimatedTokens: 80})
}

func overspendCutStream(t *testing.T, rig *overspendRig) {
	cut := overspendAnswer(30, nil)
	cut.Cut = true
	whole := overspendAnswer(20, &host.TokenUsage{Prompt: 50, Completion: 20})

	result, caps := rig.call(t, abi.Limits{Tokens: 200}, 500, cut, whole)
	overspendExpect(t, result, caps, "", []int64{150, 70}, abi.Usage{PromptTokens: 100, CompletionTokens: 50, EstimatedTokens: 80})
	if reply, _ := guesttest.Reply[abi.ChatReply](t, result, 0); reply.Message.Content != whole.Content {
		t.Errorf("the guest saw %q, want only the retry's text", reply.Message.Content)
	}

	// The retry no longer fits, so it is not sent.
	result, caps = rig.call(t, abi.Limits{Tokens: 120}, 500, cut)
	overspendExpect(t, result, caps, abi.TokensExceeded, []int64{70}, abi.Usage{PromptTokens: 50, CompletionTokens: 30, EstimatedTokens: 80})
}

func overspendIgnoredCap(t *testing.T, rig *overspendRig) {
	result, caps := rig.call(t, abi.Limits{Tokens: 1000}, 20, overspendAnswer(30, &host.TokenUsage{Prompt: 50, Completion: 30}))
	overspendExpect(t, result, caps, "", []int64{20}, abi.Usage{PromptTokens: 50, CompletionTokens: 30, UnreservedTokens: 10})

	// A server that goes on and on is cut off, and what had arrived is charged.
	for limit, reason := range map[int64]abi.Reason{1000: "", 150: abi.TokensExceeded} {
		result, caps = rig.call(t, abi.Limits{Tokens: limit}, 100, overspendAnswer(20_000, nil))
		arrived := result.Usage.CompletionTokens
		if arrived <= 100 || arrived > 200 {
			t.Errorf("%d tokens were charged, want a little more than the cap of 100", arrived)
		}
		overspendExpect(t, result, caps, reason, []int64{100},
			abi.Usage{PromptTokens: 50, CompletionTokens: arrived, EstimatedTokens: 50 + arrived, UnreservedTokens: arrived - 100})
	}
}

func overspendOverReport(t *testing.T, rig *overspendRig) {
	for reason, limits := range map[abi.Reason]abi.Limits{
		"":                 {Tokens: 510, Window: 510, Cost: 0.00108},
		abi.TokensExceeded: {Tokens: 509},
		abi.WindowExceeded: {Window: 509},
		abi.CostExceeded:   {Cost: 0.001079},
	} {
		result, caps := rig.call(t, limits, 20, overspendAnswer(10, &host.TokenUsage{Prompt: 500, Completion: 10}))
		overspendExpect(t, result, caps, reason, []int64{20}, abi.Usage{PromptTokens: 500, CompletionTokens: 10, UnreservedTokens: 440})
		if result.Failure != nil && !strings.Contains(result.Failure.Message, "510 tokens where 70 were reserved") {
			t.Errorf("the failure does not show the over-report: %v", result.Failure)
		}
	}
}

// overspendExpect checks a run of one model call: how it ended, the cap of each attempt, and its bill.
func overspendExpect(t *testing.T, result abi.Result, caps []int64, reason abi.Reason, wantCaps []int64, want abi.Usage) {
	t.Helper()
	if cmp.Or(result.Failure, &abi.Failure{}).Reason != reason || result.OK != (reason == "") {
		t.Errorf("the run ended with %v, want the reason %q", result.Failure, reason)
	}
	if !slices.Equal(caps, wantCaps) {
		t.Errorf("the server got the caps %v, want %v", caps, wantCaps)
	}
	var sum overspendSum
	sum.add(want.PromptTokens, want.CompletionTokens)
	want.TotalTokens, want.CostUSD, want.ModelCalls = sum.tokens, float64(sum.micros)/1e6, 1
	want.Fuel, want.PeakMemory, want.PeakWindow = result.Usage.Fuel, result.Usage.PeakMemory, result.Usage.PeakWindow
	if result.Usage != want {
		t.Errorf("the bill is %+v, want %+v", result.Usage, want)
	}
}

// overspendWords has one token for each word.
func overspendWords(n int64) string { return strings.Repeat(" word", int(n)) }

func overspendChat(words, maxTokens int64) abi.Request {
	return abi.Request{Op: abi.OpChat, Chat: abi.Chat{
		Messages: []abi.Message{{Role: abi.RoleUser, Content: overspendWords(words)}}, MaxTokens: maxTokens,
	}}
}

func overspendAnswer(words int64, usage *host.TokenUsage) openaitest.Response {
	return openaitest.Response{Content: overspendWords(words), Usage: usage}
}

// An overspendRig is one runtime and one server for all cases, since the puppet is slow to load.
type overspendRig struct {
	runtime *runtime.Runtime
	puppet  abi.Agent

	mu       sync.Mutex
	serve    func(openaitest.Request) openaitest.Response
	failures []*abi.Failure
}

func overspendStart(t *testing.T) *overspendRig {
	rig := &overspendRig{}
	server := openaitest.NewServer(t, func(request openaitest.Request) openaitest.Response {
		rig.mu.Lock()
		serve := rig.serve
		rig.mu.Unlock()
		return serve(request)
	})
	model, err := openai.New(openai.Options{Model: overspendModel, BaseURL: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	prices := ledger.Prices{overspendModel: {Input: overspendInputPrice, Output: overspendOutputPrice}}
	if rig.runtime, err = runtime.New(runtime.Options{Model: model, Prices: prices, Events: rig.noteFailure}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(rig.runtime.Close)
	if rig.puppet, err = rig.runtime.Load(t.Context(), guesttest.Puppet(t)); err != nil {
		t.Fatal(err)
	}
	if err := rig.runtime.Register("puppet", rig.puppet); err != nil {
		t.Fatal(err)
	}
	return rig
}

func (rig *overspendRig) noteFailure(event runtime.Event) {
	if event.Kind == runtime.Finished && !event.Result.OK {
		rig.mu.Lock()
		defer rig.mu.Unlock()
		rig.failures = append(rig.failures, event.Result.Failure)
	}
}

// run returns the root's result, and the failures of all instances.
func (rig *overspendRig) run(t *testing.T, script abi.Brief, limits abi.Limits, serve func(openaitest.Request) openaitest.Response) (abi.Result, []*abi.Failure) {
	t.Helper()
	rig.mu.Lock()
	rig.serve, rig.failures = serve, nil
	rig.mu.Unlock()
	result, err := rig.runtime.Run(t.Context(), rig.puppet, script, runtime.RunOptions{Allow: []string{"Agent(puppet)"}, Limits: limits})
	if err != nil {
		t.Fatal(err)
	}
	return result, rig.failures
}

// call makes one call with a prompt of 50 tokens, and returns the cap of each attempt.
func (rig *overspendRig) call(t *testing.T, limits abi.Limits, maxTokens int64, responses ...openaitest.Response) (abi.Result, []int64) {
	t.Helper()
	var caps []int64
	result, _ := rig.run(t, guesttest.Script(overspendChat(50-overspendFraming, maxTokens)), limits, func(request openaitest.Request) openaitest.Response {
		rig.mu.Lock()
		defer rig.mu.Unlock()
		caps = append(caps, request.MaxTokens)
		return responses[min(len(caps), len(responses))-1]
	})
	rig.mu.Lock()
	defer rig.mu.Unlock()
	return result, caps
}
