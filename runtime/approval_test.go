package runtime_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/journal"
)

func TestApproval(t *testing.T) {
	var opened, asked []string
	open := newTool("open", func(_ context.Context, call host.Call) (host.Output, error) {
		var args struct{ Door string }
		_ = json.Unmarshal(call.Args, &args)
		if !call.Scope.Allows(func(prefix string) bool { return strings.HasPrefix(args.Door, prefix) }) {
			return host.Output{}, abi.Errorf(abi.Denied, "not the %s", args.Door)
		}
		opened = append(opened, args.Door)
		return host.Output{}, nil
	})
	open.spec.Scoped = true
	options := runtime.Options{Tools: []host.Tool{open, says("plain", "said")}}
	unattended := newRig(t, options)
	options.Approve = func(_ context.Context, approval runtime.Approval) bool {
		asked = append(asked, approval.Path+" "+approval.Tool)
		return !strings.Contains(string(approval.Args), "bathroom")
	}
	r := newRig(t, options)
	door := func(name string) string { return useTool("open", fmt.Sprintf(`{"Door":%q}`, name)) }
	grants := runtime.RunOptions{Allow: []string{"open(attic)"}, Ask: []string{"open(b)", "plain", "Agent(puppet)"}}
	steps := []any{
		door("attic"), door("bedroom"), door("bedroom"), door("bathroom"), door("cellar"), useTool("plain", "{}"),
		useTool("open", `{"Door":"bathroom","door":"bedroom"}`), askBrief,
		delegate(task([]string{"open(base)"}, door("basement"), door("bedroom"), useTool("plain", "{}"))),
	}

	result := r.run(grants, steps...)
	if want := []string{"attic", "bedroom", "bedroom", "basement"}; !slices.Equal(opened, want) {
		t.Errorf("it opened %q, want %q", opened, want)
	}
	if want := []string{"0 open", "0 open", "0 open", "0 open", "0 plain", "0 Agent", "0.1 open", "0.1 open"}; !slices.Equal(asked, want) {
		t.Errorf("the operator was asked about %q, want %q", asked, want)
	}
	wantRefusal(t, result, 3, abi.Denied, "the operator refused")
	wantRefusal(t, result, 4, abi.Denied, "not the cellar")
	wantRefusal(t, result, 6, abi.BadRequest, "repeated")
	if toolNames(t, result, 7) != "open plain" || len(result.Denials) != 4 {
		t.Errorf("it is offered %q, and was denied %+v", toolNames(t, result, 7), result.Denials)
	}

	opened = nil
	result = unattended.run(grants, steps...)
	if wantRefusal(t, result, 5, abi.Denied, "nobody to ask"); len(opened) != 1 || result.Usage.Children != 0 {
		t.Errorf("with nobody there it opened %q and had %d children", opened, result.Usage.Children)
	}
}

func TestDenialsAreTheHostsAndAreBounded(t *testing.T) {
	r := newRig(t, runtime.Options{})
	var steps []any
	for i := range 120 {
		steps = append(steps, useTool(fmt.Sprint("tool", i/2), "{}"))
	}
	if denials := r.run(allow(), steps...).Denials; len(denials) != 51 || denials[1].Grant != "tool1" || !strings.Contains(denials[50].Message, "more than") {
		t.Errorf("got %+v", denials)
	}
	if denials := r.run(allow(), steps[0], finish(`{"denials":[{"tool":"forged"}]}`)).Denials; len(denials) != 1 || denials[0].Tool != "tool0" {
		t.Errorf("got %+v", denials)
	}
}

func TestACeilingAndDisallowedToolsBindAnAgentAndItsChildren(t *testing.T) {
	r := newRig(t, runtime.Options{Tools: []host.Tool{says("a", ""), says("b", ""), says("c", "")}})
	agent := r.puppet
	agent.Ceiling, agent.Manifest.DisallowedTools = &abi.Ceiling{Allow: []string{"a", "b", "Agent"}}, []string{"b"}
	result := r.runAgent(t.Context(), agent, allow("*"), askBrief, delegate(task([]string{"*"}, askBrief)))
	if own, child := toolNames(t, result, 0), toolNames(t, reply[[]abi.Result](t, result, 1)[0], 0); own != "a" || child != "a" {
		t.Errorf("it holds %q and its child %q", own, child)
	}
	agent.Ceiling.Ask = []string{"c"}
	wantRefusal(t, r.runAgent(t.Context(), agent, allow("*"), useTool("c", "{}")), 0, abi.Denied, "approval")
}

// The journal has every byte that entered a guest.
func TestASecretNeverEntersAGuest(t *testing.T) {
	const value = "hunter2-0123456789"
	leaky := newTool("leaky", func(_ context.Context, call host.Call) (host.Output, error) {
		if string(call.Args) != "{}" {
			return host.Output{}, fmt.Errorf("login with %s failed", value)
		}
		data, _ := json.Marshal(map[string]string{"key": value})
		return host.Output{ToolReply: abi.ToolReply{Text: value, Data: data}, Sources: []host.Source{{Name: "s", Text: value}}}, nil
	})
	record := journal.NewMemory(1 << 20)
	r := newRig(t, runtime.Options{Tools: []host.Tool{leaky}, Secrets: []string{value}, Journal: record})
	// A guess that is verified would give a secret away letter by letter.
	brief := script(useTool("leaky", "{}"), useTool("leaky", `{"fail":1}`), finish(`{"evidence":[{"source":"s","quote":"hunt"}]}`))
	brief.Resources = []abi.Resource{{Name: "diff", Content: "+key = " + value}}
	result, _ := r.Run(t.Context(), r.puppet, brief, allow("leaky"))
	records, _ := record.Records(t.Context(), result.RunID)
	var replies string
	for _, frame := range framesOf(record, records[0]) {
		replies += string(frame.Outcome.Reply)
	}
	if strings.Contains(replies, value) || strings.Count(replies, "[redacted]") != 4 || result.Evidence[0].Verified {
		t.Errorf("the guest got %s, and the evidence is %+v", replies, result.Evidence)
	}
}
