package builtin_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
)

// A cast gives the replies of each agent in a tree, by the first word of its goal. The last one repeats.
type cast map[string][]response

// These stand for the calls that have no goal.
const (
	comparer = "(comparison)"
	helpCall = "(other)"
)

func speaker(r request) string {
	if strings.Contains(r.Messages[0].Content, "cannot both be right") {
		return comparer
	}
	for _, message := range slices.Backward(r.Messages) {
		if _, goal, found := strings.Cut(message.Content, "# Goal\n"); found && message.Role == abi.RoleUser && len(r.Tools) > 0 {
			return strings.Fields(goal)[0]
		}
	}
	return helpCall
}

func (c cast) script() func(int, request) response {
	said := map[string]int{}
	return func(_ int, r request) response {
		who := speaker(r)
		if said[who]++; len(c[who]) == 0 {
			return response{Content: `{"conflicts":[]}`}
		}
		return c[who][min(said[who], len(c[who]))-1]
	}
}

// A scene is a run of the orchestrator, or of another root, with the goal "Lead".
type scene struct {
	cast   cast
	script func(int, request) response
	root   abi.Agent
	brief  abi.Brief
	runtime.RunOptions
}

var usualGrants = []string{"Agent(scout)", "page", "Read"}

// play also checks that the run replays.
func (s *stage) play(t *testing.T, sc scene) abi.Result {
	t.Helper()
	for name, frontMatter := range map[string]string{"scout": "description: Finds things out.", "clerk.v2": "inputSchema: {required: [shelf]}"} {
		if err := s.runtime.Register(name, s.agent(t, frontMatter)); err != nil {
			t.Fatal(err)
		}
	}
	if sc.root.Module == "" {
		sc.root, _ = s.module.Sibling("orchestrator")
	}
	if sc.Allow == nil {
		sc.Allow = usualGrants
	}
	if s.script, s.requests, s.charges = sc.script, nil, nil; sc.script == nil {
		s.script = sc.cast.script()
	}
	sc.brief.Goal = cmp.Or(sc.brief.Goal, "Lead")
	result := must(s.runtime.Run(t.Context(), sc.root, sc.brief, sc.RunOptions))
	if _, err := s.runtime.Replay(t.Context(), result.RunID, runtime.ReplayOptions{}); err != nil {
		t.Error(err)
	}
	return result
}

func (s *stage) requestsOf(who string) []request {
	return slices.DeleteFunc(slices.Clone(s.requests), func(r request) bool { return speaker(r) != who })
}

// saw returns the messages of an agent's last request as one text.
func (s *stage) saw(who string) (text string) {
	if requests := s.requestsOf(who); len(requests) > 0 {
		for _, message := range requests[len(requests)-1].Messages {
			text += message.Content + "\n"
		}
	}
	return text
}

func scouts(arguments ...string) (r response) {
	for _, each := range arguments {
		r.ToolCalls = append(r.ToolCalls, abi.ToolCall{Name: "agent_scout", Arguments: each})
	}
	return r
}

func concludes(conclusion string) response {
	return calls("finish", string(must(abi.Encode(map[string]string{"conclusion": conclusion}))))
}

var givesUp = calls("finish", `{"status":"failed","conclusion":"The archive is shut."}`)

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%.6000s", part, text)
		}
	}
}

func wantNotIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%.6000s", part, text)
		}
	}
}

func doubts(result abi.Result) string { return strings.Join(result.Uncertainties, "\n") }
