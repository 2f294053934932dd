package runtime_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/openai/openaitest"
	"github.com/airlock/airlock/host/workspace"
	"github.com/airlock/airlock/runtime"
)

func TestAResourceThatChangedIsFlagged(t *testing.T) {
	dir := t.TempDir()
	write := func(text string) error { return os.WriteFile(filepath.Join(dir, "a.md"), []byte(text), 0o600) }
	files, err := workspace.Open(dir, workspace.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = files.Close() }()
	// It passes for read-only, as someone else's change would.
	meddle := newTool("meddle", func(context.Context, host.Call) (host.Output, error) { return host.Output{}, write("other") })
	meddle.spec.ReadOnly = true
	r := newRig(t, runtime.Options{Tools: append(files.Tools(), meddle)})
	first := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte("first")))

	for name, c := range map[string]struct {
		resource        abi.Resource
		grant           string
		steps           []any
		version         string
		atStart, atLast bool
	}{
		"unchanged":            {abi.Resource{Name: "a.md"}, "*", nil, first[:23], false, false},
		"pinned in upper case": {abi.Resource{Name: "a.md", Version: strings.ToUpper(first)}, "*", nil, strings.ToUpper(first), false, false},
		"before the start":     {abi.Resource{Name: "a.md", Version: "sha256:0123abcd"}, "*", nil, "sha256:0123abcd", true, true},
		"gone":                 {abi.Resource{Name: "b.md", Version: first}, "*", nil, first, true, true},
		"while it ran":         {abi.Resource{Name: "a.md"}, "*", []any{useTool("meddle", "{}")}, first[:23], false, true},
		"by its own hand":      {abi.Resource{Name: "a.md"}, "*", []any{useTool("Write", `{"file_path":"a.md","content":"x"}`)}, first[:23], false, false},
		"a label":              {abi.Resource{Name: "a.md", Version: "v2", Changed: true}, "*", nil, "v2", false, false},
		"beyond its grant":     {abi.Resource{Name: "a.md"}, "Read(other/**)", nil, "", false, false},
		"a guess beyond it":    {abi.Resource{Name: "a.md", Version: "sha256:0123abcd"}, "Read(other/**)", nil, "sha256:0123abcd", false, false},
	} {
		if err := write("first"); err != nil {
			t.Fatal(err)
		}
		given := task([]string{c.grant}, append([]any{askBrief}, c.steps...)...)
		given.Brief.Resources = []abi.Resource{c.resource}
		child := reply[[]abi.Result](t, r.run(allow("*"), delegate(given)), 0)[0]
		told := reply[abi.BriefReply](t, child, 0).Brief.Resources[0]
		if told.Version != c.version || told.Changed != c.atStart || slices.Contains(child.ChangedResources, c.resource.Name) != c.atLast {
			t.Errorf("%s: the child was told %+v, and its result flags %q", name, told, child.ChangedResources)
		}
	}
	const pin = `{"op":"pin","resources":[{"name":"a.md"}]}`
	if reply[[]abi.Resource](t, r.run(allow("Read"), pin), 0)[0].Version == "" ||
		reply[[]abi.Resource](t, r.run(runtime.RunOptions{PassOn: []string{"Read"}}, pin), 0)[0].Version != "" {
		t.Error("want a version only for an agent that may read the file")
	}
}

func TestABriefThatCannotFitFailsBeforeAnySpend(t *testing.T) {
	r := newRig(t, runtime.Options{})
	long := strings.Repeat("Another fact to know. ", 100)
	for field, fill := range map[string]func(*abi.Brief){
		"goal":     func(b *abi.Brief) { b.Goal = long },
		"facts":    func(b *abi.Brief) { b.Facts = strings.SplitAfter(long, ". ") },
		"common":   func(b *abi.Brief) { b.Common = long },
		"hand-off": func(b *abi.Brief) { b.Handoff = &abi.Handoff{Decisions: []abi.Decision{{Why: long}}} },
		"":         func(b *abi.Brief) { b.Resources = []abi.Resource{{Name: "bulk", Content: long}} },
	} {
		given := task(nil, chat("Hello?"))
		given.Limits.Window = 400
		fill(&given.Brief)
		child := reply[[]abi.Result](t, r.run(allow("Agent"), delegate(given)), 0)[0]
		if field == "" {
			if !child.OK {
				t.Errorf("with a large resource: %v", child.Failure)
			}
		} else if wantFailure(t, child, abi.WindowExceeded, "window", "the brief takes"); child.Usage.TotalTokens != 0 || child.Failure.Requested < 500 {
			t.Errorf("%s: got %+v", field, child)
		}
	}
}

func TestFork(t *testing.T) {
	model, server := serve(t, "gpt-4", func(openaitest.Request) openaitest.Response {
		return openaitest.Response{Reasoning: "private thought", ToolCalls: []abi.ToolCall{{ID: "c1", Name: "split", Arguments: "{}"}}}
	})
	r := newRig(t, runtime.Options{Model: model, Tools: []host.Tool{says("secret", "")}})
	history := chat("The parent's canary. " + strings.Repeat("word ", 300))
	history.Tools, history.Temperature = []abi.ToolDef{{Name: "split", Parameters: json.RawMessage(`{"type":"object"}`)}}, new(0.5)
	next := history
	next.Messages = append(slices.Clone(history.Messages),
		abi.Message{Role: abi.RoleAssistant, ToolCalls: []abi.ToolCall{{ID: "c1", Name: "split", Arguments: "{}"}}}, abi.Message{Role: abi.RoleTool, ToolCallID: "c1", Content: "go"})
	fork := abi.Task{Fork: true, Brief: script(askBrief, useTool("secret", "{}"), next), Allow: []string{"*"}}
	named, narrow := fork, fork
	named.Agent, narrow.Limits.Window = "puppet", 200

	result := r.run(runtime.RunOptions{Allow: []string{"Fork"}, PassOn: []string{"secret"}}, delegate(fork), history, delegate(fork, narrow), delegate(named))
	wantRefusal(t, result, 0, abi.BadRequest, "no history")
	wantRefusal(t, result, 3, abi.Denied, "puppet")
	children := reply[[]abi.Result](t, result, 2)
	got := reply[abi.BriefReply](t, children[0], 0).Fork
	if want := next.Messages[:2]; fmt.Sprint(got.Messages) != fmt.Sprint(want) || *got.Temperature != 0.5 || string(got.Tools[0].Parameters) != `{"type":"object"}` {
		t.Errorf("the fork got %+v", got)
	}
	wantRefusal(t, children[0], 1, abi.Denied, "secret")
	wantFailure(t, children[1], abi.WindowExceeded, "window", "the brief takes")
	if sent := string(server.Requests()[1].Body); !strings.Contains(sent, "private thought") || strings.Contains(string(children[0].Output), "private thought") {
		t.Error("want the server's echo to go back to it, and not to the fork")
	}

	result = r.run(allow("Agent"), history, delegate(named), delegate(task(nil, askBrief)))
	if wantRefusal(t, result, 1, abi.Denied, "Fork"); result.Denials[0].Grant != "Fork" || strings.Contains(string(reply[[]abi.Result](t, result, 2)[0].Output), "canary") {
		t.Errorf("without the grant: %+v", result)
	}
}

func TestProcessLeaked(t *testing.T) {
	var lines []string
	for i := range 200 {
		lines = append(lines, fmt.Sprintf("request %d of the day took %d ms", i, i*i))
	}
	r := newRig(t, runtime.Options{Tools: []host.Tool{says("dump", strings.Join(lines, "\n"))}})
	encode := func(result any) string { encoded, _ := json.Marshal(result); return string(encoded) }
	for name, c := range map[string]struct {
		result any
		leaked bool
	}{
		"a stretch, wrapped anew": {abi.Result{Conclusion: "I saw: " + strings.Join(lines[50:90], " ")}, true},
		"a line for each item":    {map[string]any{"output": lines[100:150]}, true},
		"a long quotation":        {abi.Result{Evidence: []abi.Evidence{{Quote: strings.Join(lines[:40], "\n")}}}, true},
		"a few lines":             {abi.Result{Conclusion: strings.Join(lines[:10], "\n") + strings.Repeat(" And so on.", 200)}, false},
		"a claim of its own":      {abi.Result{ProcessLeaked: true}, false},
	} {
		check := `{"op":"check","result":` + encode(c.result) + `}`
		checked := reply[abi.CheckReply](t, r.run(allow("dump"), useTool("dump", "{}"), check), 1)
		if result := r.run(allow("dump"), useTool("dump", "{}"), finish(encode(c.result))); result.ProcessLeaked != c.leaked || checked.ProcessLeaked != c.leaked || !result.OK {
			t.Errorf("%s: the check says %v, and the result %v", name, checked, result.ProcessLeaked)
		}
	}
	copied := finish(encode(abi.Result{Conclusion: strings.Join(lines[:60], "\n")}))
	if !r.run(allow("*"), delegate(task([]string{"dump"}, useTool("dump", "{}"), copied)), copied).ProcessLeaked {
		t.Error("a parent that passes a leak on is not flagged")
	}
}
