package runtime_test

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime"
)

func TestResults(t *testing.T) {
	r := newRig(t, runtime.Options{MaxResult: 2000, MaxRequest: 10_000})

	t.Run("the host writes the facts", func(t *testing.T) {
		result := r.run(allow(), finish(`{"run_id":"x","agent":"root","model":"gpt-9","ok":false,"conclusion":"c","confidence":0.5,
			"evidence":[{"source":"a","quote":"q","verified":true}],"usage":{"total_tokens":7,"fuel":1}}`))
		if result.RunID == "x" || result.Usage.Fuel <= 1 || result.Usage.PeakMemory == 0 {
			t.Errorf("the guest's run id or usage got through: %+v", result)
		}
		result.RunID, result.Usage.Fuel, result.Usage.PeakMemory = "", 0, 0
		want := abi.Result{
			Agent: runtime.Unnamed, Model: "offline-bm25", OK: true, Status: abi.Done, Conclusion: "c", Confidence: 0.5,
			Evidence: []abi.Evidence{{Source: "a", Quote: "q"}}, Assumptions: []string{}, Uncertainties: []string{}, Questions: []string{},
		}
		if !reflect.DeepEqual(result, want) {
			t.Errorf("got  %+v\nwant %+v", result, want)
		}
	})
	t.Run("a guest cannot choose its failure's reason", func(t *testing.T) {
		forged := finish(`{"status":"failed","failure":{"reason":"tokens_exceeded","message":"raise it","setting":"tokens","limit":5}}`)
		wantFailure(t, r.run(allow(), forged), abi.AgentFailed, "", "raise it")
		wantFailure(t, r.run(allow(), finish(`{"status":"failed"}`)), abi.AgentFailed, "", "no cause")
	})
	t.Run("finding nothing is a success", func(t *testing.T) {
		if result := r.run(allow(), finish(`{"status":"empty"}`), "panic"); !result.OK || result.Status != abi.Empty {
			t.Errorf("got %+v", result)
		}
	})
	t.Run("a bad result ends the run", func(t *testing.T) {
		for request, mention := range map[string]string{
			`{"op":"finish"}`:                       "has no result",
			finish(`null`):                          "has no result",
			finish(`"text"`):                        "must be an object",
			finish(`{"status":"needs_input"}`):      "needs_input",
			finish(`{"confidence":80}`):             "between 0 and 1",
			finish(`{"conclusion":5}`):              "conclusion must be a string",
			`{"op":"checkpoint","result":{"a":[]}}`: `unknown field "a"`,
		} {
			wantFailure(t, r.run(allow(), request), abi.InvalidResult, "", mention)
		}
	})
	t.Run("nothing oversized is cut to fit", func(t *testing.T) {
		sized := func(bytes int) string { return finish(`{"conclusion":"` + strings.Repeat("x", bytes-17) + `"}`) }
		if result := r.run(allow(), sized(2000)); len(result.Conclusion) != 2000-17 {
			t.Errorf("a result at the limit ended with %v", result.Failure)
		}
		wantFailure(t, r.run(allow(), finish(`{"evidence":[{}`+strings.Repeat(",{}", 40)+`]}`)), abi.InvalidResult, "max-result", "")
		wantFailure(t, r.run(allow(), sized(2001)), abi.InvalidResult, "max-result", "the limit is 2KiB")
		wantFailure(t, r.run(allow(), chat(strings.Repeat("x", 10_000))), abi.MemoryExceeded, "max-request", "a request of")
	})
	t.Run("a malformed request is the guest's to handle", func(t *testing.T) {
		result := r.run(allow(), "{", `{"op":"fly"}`, `{"op":"chat"}`, `{"op":"chat","base_url":"http://x"}`)
		for step, mention := range []string{"ends too early", "no such request", "messages is empty", "base_url"} {
			wantRefusal(t, result, step, abi.BadRequest, mention)
		}
	})
	t.Run("a failed run keeps its checkpoint", func(t *testing.T) {
		result := r.run(allow(), `{"op":"checkpoint","result":{"conclusion":"half"}}`, "panic")
		if wantFailure(t, result, abi.Trapped, "", "panic"); result.Conclusion != "half" {
			t.Errorf("the conclusion is %q", result.Conclusion)
		}
	})
	t.Run("a question stops the run", func(t *testing.T) {
		result := r.run(allow(), `{"op":"ask","questions":["Which year?"]}`, "panic")
		if result.OK || result.Status != abi.NeedsInput || result.Failure != nil || result.Questions[0] != "Which year?" {
			t.Errorf("got %+v", result)
		}
	})
}

func TestEvidenceIsVerifiedOnlyAgainstWhatTheSubtreeRead(t *testing.T) {
	read := host.Func("read", "", func(_ context.Context, in struct{ Name string }) (host.Output, error) {
		return host.Output{Sources: []host.Source{{Name: in.Name, Line: 10, Text: "first line\nthe secret of\n" + in.Name}}}, nil
	})
	r := newRig(t, runtime.Options{Tools: []host.Tool{read}})
	reads := func(name string) string { return useTool("read", fmt.Sprintf(`{"Name":%q}`, name)) }
	cites := func(names ...string) string {
		var evidence []abi.Evidence
		for _, name := range names {
			evidence = append(evidence, abi.Evidence{Source: name, Line: 99, Quote: "secret of " + name})
		}
		encoded, _ := json.Marshal(evidence)
		return finish(`{"evidence":` + string(encoded) + `}`)
	}
	verified := func(result abi.Result) (names []string) {
		for _, item := range result.Evidence {
			if item.Verified {
				names = append(names, fmt.Sprintf("%s:%d", item.Source, item.Line))
			}
		}
		return names
	}
	grants := []string{"read", "Agent"}
	planted := task(grants, reads("child"), delegate(task(grants, reads("grandchild"))), cites("child", "parent", "sibling", "planted"))
	planted.Brief.Resources = []abi.Resource{{Name: "planted", Content: "the secret of planted"}}
	steps := []any{reads("parent"), delegate(task(grants, reads("sibling"))), delegate(planted)}

	child := reply[[]abi.Result](t, r.run(allow(grants...), steps...), 2)[0]
	if got := verified(child); !reflect.DeepEqual(got, []string{"child:11"}) {
		t.Errorf("the child has %q verified", got)
	}
	brief := script(append(steps, cites("parent", "child", "grandchild", "planted", "unread", "attached"))...)
	brief.Resources = []abi.Resource{{Name: "attached", Content: "the secret of attached"}}
	root, _ := r.Run(t.Context(), r.puppet, brief, allow(grants...))
	if got := verified(root); !reflect.DeepEqual(got, []string{"parent:11", "child:11", "grandchild:11", "attached:1"}) {
		t.Errorf("the root has %q verified", got)
	}
}
