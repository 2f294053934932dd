package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host/openai/openaitest"
)

// inProcess runs a command on the shared home, and returns its standard output.
func inProcess(t *testing.T, args ...string) []byte {
	t.Helper()
	return inProcessWants(t, nil, args...)
}

func inProcessWants(t *testing.T, want error, args ...string) []byte {
	t.Helper()
	t.Setenv("AIRLOCK_HOME", sharedHome)
	t.Setenv("OPENAI_API_KEY", "")
	var stdout, stderr bytes.Buffer
	root := newRootCommand()
	root.SetArgs(args)
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	if err := root.ExecuteContext(t.Context()); !errors.Is(err, want) {
		t.Fatalf("%q: %v\n%s%s", args, err, &stdout, &stderr)
	}
	return stdout.Bytes()
}

func TestOnlyWhatHoldsReachesTheModel(t *testing.T) {
	agent := filepath.Join(t.TempDir(), "guide.md")
	if err := os.WriteFile(agent, []byte("---\nname: guide\ndescription: Guides.\ntools: MemoryRead, MemoryWrite\n---\nGuide."), 0o600); err != nil {
		t.Fatal(err)
	}
	server := openaitest.NewServer(t, play)
	// A hand-off sheet would repeat the goals, which spell out what is written.
	run := func(task string, steps ...string) {
		inProcess(t, "run", agent, strings.Join(steps, " ; "), "--task", task, "--fresh", "--allow", "MemoryRead", "--allow", "MemoryWrite", "--model", "m", "--base-url", server.URL)
	}
	run("voyage",
		`MemoryWrite {"key":"expired","text":"ferry WRONG","expires_in":"1ms"}`, `MemoryWrite {"key":"proposed","text":"ferry WRONG","layer":"long"}`,
		`MemoryWrite {"key":"deprecated","text":"ferry WRONG"}`, `MemoryWrite {"key":"deprecated","action":"deprecate","version":1}`,
		`MemoryWrite {"key":"replaced","text":"ferry WRONG"}`, `MemoryWrite {"key":"replaced","text":"ferry at nine","version":1}`,
		`MemoryWrite {"key":"short","text":"ferry WRONG","layer":"short"}`)
	run("another voyage", `MemoryWrite {"key":"replaced","text":"ferry WRONG"}`)

	earlier := len(server.Requests())
	steps := []string{`MemoryRead {"query":"ferry"}`, `MemoryRead {}`}
	for _, key := range []string{"expired", "proposed", "deprecated", "replaced", "short"} {
		steps = append(steps, fmt.Sprintf(`MemoryRead {"key":%q}`, key))
	}
	run("voyage", steps...)
	requests := server.Requests()[earlier:]
	for i, request := range requests {
		if sent := fmt.Sprint(request.Messages); strings.Contains(sent, "WRONG") || !strings.Contains(request.Messages[1].Content, "ferry at nine") {
			t.Errorf("request %d has %s", i, sent)
		}
	}
	if len(requests) != len(steps)+1 {
		t.Errorf("the model was called %d times for %d steps", len(requests), len(steps))
	}

	var proposals []struct{ ID, Verdict string }
	if err := json.Unmarshal(inProcess(t, "memory", "review", "--task", "voyage", "--json"), &proposals); err != nil || len(proposals) != 1 {
		t.Fatalf("got the proposals %v and %v", proposals, err)
	}
	inProcess(t, "memory", "review", "--accept", proposals[0].ID)
	defer inProcess(t, "memory", "forget", "proposed")
	earlier = len(server.Requests())
	run("a third voyage", "Find the ferry.")
	if brief := server.Requests()[earlier].Messages[1]; brief.Role != abi.RoleUser || !strings.Contains(brief.Content, `[long/global memory "proposed" version 1, by agent "guide"`) {
		t.Errorf("once it was accepted, another task got %v", brief)
	}
}

func TestReviewGoesOnPastAConflict(t *testing.T) {
	agent := filepath.Join(t.TempDir(), "proposer.wasm")
	propose := `{"op":"tool","name":"MemoryWrite","args":{"key":"k","text":"t","layer":"long","scope":"task"}}`
	module := sender(abi.ImportModule, abi.RunExport, []string{propose, propose, propose, `{"op":"finish","result":{"conclusion":"done"}}`})
	if err := os.WriteFile(agent, module, 0o600); err != nil {
		t.Fatal(err)
	}
	inProcess(t, "run", agent, "go", "--task", "rivals", "--allow", "MemoryWrite", "--model", "m", "--base-url", openaitest.NewServer(t, play).URL)
	review := func(want error, flags ...string) (proposals []struct{ ID, Verdict string }) {
		output := inProcessWants(t, want, append([]string{"memory", "review", "--task", "rivals", "--json"}, flags...)...)
		if err := json.Unmarshal(output, &proposals); err != nil {
			t.Fatal(err)
		}
		return proposals
	}
	all := review(nil)
	decided := review(exitFailed, "--accept", all[0].ID, "--accept", all[1].ID, "--reject", all[2].ID)
	if got, want := fmt.Sprint(decided, review(nil)), fmt.Sprintf("[{%s accepted} {%s rejected}] [{%s pending}]", all[0].ID, all[2].ID, all[1].ID); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
