package builtin_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
)

func testExperts(t *testing.T, s *stage) {
	grants := []string{"Agent(scout)", "Agent(clerk.v2)", "Agent(orchestrator)", "Read", "Write"}
	result := s.play(t, scene{RunOptions: runtime.RunOptions{Allow: grants}, script: func(turn int, r request) response {
		switch turn {
		case 1:
			return calls("Write", `{"file_path":"own.txt","content":"x"}`, r.Tools[1].Name, `{"prompt":"File","input":{"shelf":3}}`)
		case 2:
			return calls("Write", `{"file_path":"filed.txt","content":"x"}`)
		}
		return reportDone
	}})
	first := s.requests[0]
	if names := strings.Join(toolNames(first), " "); !regexp.MustCompile(`^Read agent_clerk_v2_\w{8} agent_scout Continue `).MatchString(names) {
		t.Fatalf("the tools are %s", names)
	}
	wantIn(t, string(first.Tools[1].Parameters), `"input":{"required":["shelf"]}`, `"required":["prompt","input"]`)
	wantIn(t, first.Tools[2].Description, "Finds things out.")
	wantContinued(t, first, s.requests[3])
	if len(result.Denials) != 1 || result.Denials[0].Tool != "Write" || result.Usage.ToolCalls != 1 {
		t.Errorf("the orchestrator should pass on Write, and not use it: %+v", result)
	}
	for i := range 40 {
		name := fmt.Sprint("extra", i)
		if grants = append(grants, "Agent("+name+")"); s.runtime.Register(name, s.agent(t, "")) != nil {
			t.Fatal("cannot register ", name)
		}
	}
	s.play(t, scene{RunOptions: runtime.RunOptions{Allow: grants}, cast: cast{"Lead": {reportDone}}})
	if many := s.requests[0].Tools; len(many) != 7 || many[1].Name != "Agent" || strings.Contains(many[1].Description, "orchestrator") {
		t.Errorf("with many experts, the tools are %s", toolNames(s.requests[0]))
	}
}

func testQuestions(t *testing.T, s *stage) {
	var asked []abi.Result
	ask := calls("Ask", `{"questions":["Which year?"]}`)
	questions := scene{RunOptions: runtime.RunOptions{Answer: user(&asked, "1931")}, cast: cast{
		"Lead": {
			scouts(`{"id":"dig","prompt":"Dig"}`, `{"id":"sum","prompt":"Sum","after":["dig"]}`), ask,
			calls("Continue", `{"id":"dig","answers":["1931","and more"]}`), calls("Continue", `{"id":"dig","answers":["It is 1931."]}`), reportDone,
		},
		"Dig": {readPage(1, 0), ask, concludes("Dug.")}, "Sum": {concludes("Summed.")},
	}}
	result := s.play(t, questions)
	wantIn(t, s.saw("Lead"), `{"id":"dig","status":"needs_input","questions":["Which year?"]}`, "1. 1931", "bad_request", "Dug.", "Summed.")
	wantIn(t, s.saw("Dig"), "Page 1 begins.", "1. It is 1931.")
	bodies := map[string]bool{}
	for _, r := range s.requests {
		bodies[string(r.Body)] = true
	}
	if !result.OK || len(asked) != 1 || asked[0].Questions[0] != "Which year?" || len(s.requestsOf("Dig")) != 3 || len(bodies) != len(s.requests) {
		t.Errorf("the user was asked %d times, %d of %d model calls differ, and the result is %+v", len(asked), len(bodies), len(s.requests), result)
	}
	questions.Answer = nil
	alone := s.play(t, questions)
	if alone.Status != abi.NeedsInput || !slices.Equal(alone.Questions, []string{"Which year?"}) {
		t.Errorf("with no user, the result is %+v", alone)
	}
	resumed := must(s.runtime.Resume(t.Context(), alone.RunID, runtime.RunOptions{Allow: usualGrants, Answer: user(&asked, "1931")}))
	for _, r := range s.requests {
		if !bodies[string(r.Body)] {
			t.Errorf("a resumed run repeated a call, or made another than a whole run does: %.300s", lastMessage(r))
		}
		delete(bodies, string(r.Body))
	}
	if !resumed.OK || len(bodies) > 0 {
		t.Errorf("the resumed run left out %d calls, and gave %+v", len(bodies), resumed)
	}
}

func testConflicts(t *testing.T, s *stage) {
	finds := func(conclusion, assumption string) []response {
		return []response{calls("finish", fmt.Sprintf(`{"conclusion":%q,"assumptions":[%q]}`, conclusion, assumption))}
	}
	conflicts := scene{cast: cast{
		"Lead": {scouts(`{"id":"size","prompt":"Size"}`, `{"id":"price","prompt":"Price"}`), reportDone},
		"Size": finds("Demand is rising.", "The currency is EUR."), "Price": finds("Fewer people buy each year.", "The currency is USD."),
		comparer: {{Content: "```json\n" + `{"conflicts":[{"steps":["size","price"],"about":"Whether demand rises."},{"steps":["size","ghost"],"about":"Made up."}]}` + "\n```"}},
	}}
	result := s.play(t, conflicts)
	for _, text := range []string{s.saw("Lead"), doubts(result)} {
		wantIn(t, text, `The steps price and size disagree: "The currency is USD" against "The currency is EUR"`, "Whether demand rises.")
		wantNotIn(t, text, "Made up.")
	}
	conflicts.Limits.ModelCalls = 5
	if result := s.play(t, conflicts); len(s.requestsOf(comparer)) > 0 || len(result.Uncertainties) != 1 || !result.OK {
		t.Errorf("on a short budget: %+v", result)
	}
	conflicts.Limits.ModelCalls = 0
	conflicts.cast["Lead"] = slices.Insert(conflicts.cast["Lead"], 1, scouts(`{"id":"price","prompt":"Again"}`))
	conflicts.cast["Again"] = finds("More people buy each year.", "The currency is EUR.")
	conflicts.cast[comparer] = append(conflicts.cast[comparer], response{Content: "None that I can see."})
	if result := s.play(t, conflicts); len(result.Uncertainties) > 0 || !result.OK {
		t.Errorf("after the conflict was settled: %+v", result)
	}
}

func testRetry(t *testing.T, s *stage) {
	result := s.play(t, scene{cast: cast{
		"Lead": {
			scouts(`{"id":"flaky","prompt":"Flaky"}`, `{"prompt":"Unnamed"}`, `{"id":"lost","prompt":"Lost cause"}`, `{"id":"then","prompt":"Then","after":["lost"]}`),
			scouts(`{"id":"flaky","prompt":"Flaky"}`, `{"prompt":"Unnamed"}`), reportDone,
		},
		"Flaky": {readPage(5, 0), {Status: 400, Content: "hiccup"}, reportDone}, "Unnamed": {givesUp, reportDone}, "Lost": {givesUp},
	}})
	wantIn(t, s.saw("Lead"), `"failure":"model_error`)
	wantIn(t, s.saw("Flaky"), "# Hand-off", `Called page {"Number":5`)
	want := []string{
		`The step "lost" (scout: Lost cause) failed: agent_failed: The archive is shut.`,
		`The step "then" (scout: Then) did not end: it was still held.`,
	}
	if !result.OK || !slices.Equal(result.Uncertainties, want) {
		t.Errorf("got %q (%v)", result.Uncertainties, result.Failure)
	}
	refused := s.play(t, scene{cast: cast{"Lead": {
		calls("Agent", `{"subagent_type":"ghost","prompt":"One","review":true}`, "Agent", `{"subagent_type":"ghost","prompt":"Two"}`), reportDone,
	}}})
	wantIn(t, doubts(refused), "(ghost: One) failed", "(ghost: Two) failed", "denied")
}

func testConversation(t *testing.T, s *stage) {
	var asked []abi.Result
	talk := abi.Brief{Input: json.RawMessage(`{"conversation":true}`)}
	result := s.play(t, scene{brief: talk, RunOptions: runtime.RunOptions{Answer: user(&asked, "Say hello.", "Now stall.", "And last?", " ")}, cast: cast{
		"Lead": {scouts(`{"prompt":"Lost"}`), concludes("First."), {Content: "Hello."}, {}, {}, {}, concludes("Last.")}, "Lost": {givesUp},
	}})
	var answers []string
	for _, asking := range asked {
		if answers = append(answers, asking.Conclusion); !slices.Equal(asking.Questions, []string{abi.NextMessage}) {
			t.Errorf("it asked %q", asking.Questions)
		}
	}
	wantIn(t, strings.Join(answers, "|"), "First.|Hello.|There is no answer: the model gave no result in 3 tries", "|Last.")
	wantIn(t, s.saw("Lead"), "Say hello.\nHello.\nNow stall.", "And last?")
	wantNotIn(t, s.saw("Lead"), `"conversation"`)
	if !result.OK || result.Conclusion != "Last." || len(result.Uncertainties) > 0 || len(asked[0].Uncertainties) != 1 {
		t.Errorf("got %+v", result)
	}

	// Together the messages take more turns than one may, and many windows.
	asked = nil
	const turns = 70
	long := strings.Repeat("Mind the gap. ", 60) + "The password is plum."
	options := runtime.RunOptions{Answer: user(&asked, "Go on.", long, ""), Limits: abi.Limits{Window: 4000}}
	made := 0
	result = s.play(t, scene{brief: talk, RunOptions: options, script: func(_ int, r request) response {
		if len(r.Tools) == 0 {
			return response{Content: "Notes."}
		}
		if made++; made%turns == 0 {
			return reportDone
		}
		return calls("SaveArtifact", fmt.Sprintf(`{"name":"n","text":"%d"}`, made))
	}})
	wantIn(t, s.saw("Lead"), "Notes.", long)
	if !result.OK || result.Truncated || made != 3*turns {
		t.Errorf("after %d turns: %+v", made, result)
	}
}
