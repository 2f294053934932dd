package builtin_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime"
)

// wantContinued checks, on the wire, that a request only adds messages to another.
func wantContinued(t *testing.T, parent, fork request) {
	t.Helper()
	var before, after map[string]json.RawMessage
	if json.Unmarshal(parent.Body, &before) != nil || json.Unmarshal(fork.Body, &after) != nil {
		t.Fatal("a request is not JSON")
	}
	if !bytes.HasPrefix(after["messages"], append(bytes.TrimSuffix(before["messages"], []byte("]")), ',')) {
		t.Errorf("the messages\n%.3000s\ndo not start with\n%.3000s", after["messages"], before["messages"])
	}
	delete(before, "messages")
	delete(after, "messages")
	if !maps.EqualFunc(before, after, func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }) {
		t.Errorf("the tools and settings\n%s\ndiffer from\n%s", after, before)
	}
}

func testFork(t *testing.T, s *stage) {
	write(t, s.dir, "notes.txt", "Tea <&> 茶")
	used := func(r response, cached int64) response {
		r.Usage = &host.TokenUsage{Prompt: 1000, Cached: cached, Completion: 10}
		return r
	}
	result := s.play(t, scene{RunOptions: runtime.RunOptions{Allow: []string{"Fork", "Read", "Agent(scout)"}, PassOn: []string{"page"}}, cast: cast{
		"Lead": {
			used(scouts(`{"id":"a","prompt":"A"}`, `{"id":"b","prompt":"B"}`), 0),
			used(calls("Read", `{"file_path":"notes.txt"}`), 0),
			used(calls("Fork", `{"prompt":"Twin","after":["a"]}`), 0), used(reportDone, 0),
		},
		"A": {used(reportDone, 0)}, "B": {used(reportDone, 0)}, comparer: {used(response{Content: "{}"}, 0)},
		"Twin": {used(readPage(1, 0), 900), used(concludes("The twin is done."), 900)},
	}})
	twin := s.requestsOf("Twin")
	if len(twin) != 2 {
		t.Fatalf("the fork made %d requests: %s", len(twin), s.saw("Lead"))
	}
	wantContinued(t, s.requestsOf("Lead")[2], twin[0])
	wantContinued(t, twin[0], twin[1])
	wantIn(t, s.saw("Twin"), "Tea <&> 茶", "# You are a fork", "denied")
	wantNotIn(t, s.saw("Twin"), "Page 1 begins", "# Your instructions")
	wantIn(t, s.saw("Lead"), "The twin is done.")
	// A million tokens cost $10, or $1 from the cache.
	usage := result.Usage
	if want := (float64(usage.TotalTokens-1800)*10 + 1800) / 1e6; usage.CachedTokens != 1800 || math.Abs(usage.CostUSD-want) > 1e-9 {
		t.Errorf("the bill is %+v, want $%f", usage, want)
	}
}

func testForkOfAnotherAgent(t *testing.T, s *stage) {
	if err := s.runtime.Register("narrow", s.agent(t, "tools: Read\nmodel: haiku\nmaxTurns: 2\noutputSchema: {type: integer}")); err != nil {
		t.Fatal(err)
	}
	fork := scene{root: s.agent(t, ""), RunOptions: runtime.RunOptions{Allow: []string{"Fork", "page", "Agent(narrow)"}}, cast: cast{
		"Lead":   {calls("Agent", `{"subagent_type":"narrow","prompt":"Narrow","context":"fork"}`), reportDone},
		"Narrow": {readPage(1, 0), calls("finish", `{"conclusion":"None.","output":0}`)},
	}}
	result := s.play(t, fork)
	for _, r := range s.requestsOf("Narrow") {
		wantContinued(t, s.requests[0], r)
	}
	wantIn(t, s.saw("Narrow"), "denied to you: page, Agent, Fork, Continue", `{"type":"integer"}`)
	wantIn(t, s.saw("Lead"), `"output":0`)
	if len(result.Denials) != 1 || result.Denials[0].Tool != "page" || result.Usage.ToolCalls > 0 {
		t.Errorf("the fork's grants did not narrow: %+v", result)
	}
	fork.Allow = fork.Allow[1:]
	if result := s.play(t, fork); len(s.requestsOf("Narrow")) > 0 || strings.Contains(string(s.requests[0].Body), `"fork"`) || len(result.Denials) != 1 {
		t.Errorf("a fork was offered or made without its grant: %+v", result)
	}
}

func testCrowdedFork(t *testing.T, s *stage) {
	result := s.play(t, scene{root: s.agent(t, ""), RunOptions: runtime.RunOptions{Allow: []string{"Fork", "page"}, Limits: abi.Limits{Window: 6000}}, cast: cast{
		"Lead": {readPage(1, 600), readPage(2, 600), readPage(3, 600), readPage(4, 600), readPage(5, 500), calls("Fork", `{"prompt":"Twin"}`), reportDone},
		"Twin": {readPage(6, 600), readPage(7, 600), concludes("The twin is done.")},
	}})
	twin := s.requestsOf("Twin")
	wantContinued(t, s.requestsOf("Lead")[5], twin[0])
	wantIn(t, s.saw("Twin"), "dropped to save room", strings.Repeat("filler ", 600)+"Page 7 ends.")
	if wantIn(t, s.saw("Lead"), "The twin is done."); !result.OK {
		t.Error(result.Failure)
	}
}

// A parent in Go need not have a tool to report with.
func testForkOfPlainChat(t *testing.T, s *stage) {
	s.script, s.requests = inOrder(response{Content: "Hello."}, response{Content: "It is a greeting."}), nil
	if err := s.runtime.Register("scout", s.agent(t, "")); err != nil {
		t.Fatal(err)
	}
	parent := sdk.Native(func(run *sdk.Run, _ string) (string, error) {
		_, _ = run.Chat(abi.Chat{Messages: []abi.Message{{Role: abi.RoleUser, Content: "Hi."}}, Temperature: new(0.3), MaxTokens: 77})
		results, err := run.Parallel(sdk.Options{}, abi.Task{Agent: "scout", Fork: true, Brief: abi.Brief{Goal: "What was said?", Common: "Be kind."}})
		return results[0].Conclusion, err
	})
	result := must(s.runtime.Lead(t.Context(), parent, abi.Brief{Goal: "Lead"}, runtime.RunOptions{Allow: []string{"Fork", "Agent(scout)"}}))
	if result.Conclusion != "It is a greeting." || len(s.requests) != 2 {
		t.Fatalf("got %+v after %d calls", result, len(s.requests))
	}
	wantContinued(t, s.requests[0], s.requests[1])
	wantIn(t, lastMessage(s.requests[1]), "Be kind.", "# Your instructions\nFirst, query")
}

func testCostOfForks(t *testing.T, s *stage) {
	var lead []response
	for page := range 7 {
		lead = append(lead, calls(slices.Repeat([]string{"page", fmt.Sprintf(`{"Number":%d,"Words":5650}`, page)}, 2)...))
	}
	for _, context := range []string{"brief", "fork"} {
		var orders []string
		for _, part := range []string{"north", "south", "west"} {
			orders = append(orders, "Agent", fmt.Sprintf(`{"subagent_type":"scout","prompt":"Survey the %s coast, and list its harbours.",`+
				`"facts":["Depths are in metres.","The survey is for ships of up to 90 m."],"expect":"A list, deepest first.","context":%q}`, part, context))
		}
		lead = append(lead, calls(orders...))
	}
	s.play(t, scene{root: s.agent(t, ""), RunOptions: runtime.RunOptions{Allow: []string{"Fork", "page", "Agent(scout)"}},
		cast: cast{"Lead": append(lead, reportDone), "Survey": {reportDone}}})
	var history, briefs, forks int64
	for _, call := range s.charges {
		switch tokens := call.Charge.PromptTokens; {
		case call.Path > "0.3":
			forks += tokens
		case call.Path > "0":
			briefs += tokens
		case briefs == 0:
			history = tokens
		}
	}
	t.Logf("after a history of %d tokens, three briefs took %d prompt tokens and three forks %d: %.0f times as many", history, briefs, forks, float64(forks)/float64(briefs))
	if len(s.requestsOf("Survey")) != 6 || history < 80_000 || forks < 3*history || 10*briefs > forks {
		t.Error("briefs do not cost a tenth of forks, or the history is too short to tell")
	}
}
