package view_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/journal/view"
)

func costing(tokens int64) journal.Frame {
	frame := chat(user("hello"))
	frame.Outcome.Charge.TotalTokens = tokens
	return frame
}

func TestTheTreeOfAResumedRun(t *testing.T) {
	j, done := journal.NewMemory(1<<20), &journal.Ending{Result: abi.Result{Status: abi.Done}}
	flying, reused := costing(0), costing(0)
	flying.Outcome, flying.Stake, reused.Outcome.Reused = nil, &abi.Usage{TotalTokens: 500}, true
	record(t, j, "0", 0, nil, costing(1))
	record(t, j, "0.10", 0, done, costing(10))
	record(t, j, "0.2", 0, nil, costing(20), flying)
	record(t, j, "0.3", 0, nil)
	record(t, j, "0.2.1.1", 0, done, costing(3000))
	record(t, j, "0", 1, nil, reused)
	record(t, j, "0.2", 1, done, reused, costing(40))
	run := must(view.Open(t.Context(), j, "run"))
	var got []string
	for _, agent := range run.Agents {
		text := fmt.Sprintf("%s<%s %d/%d", agent.Path, agent.Parent, agent.Own.TotalTokens, agent.Subtree.TotalTokens)
		for _, record := range agent.Records {
			text += fmt.Sprintf(" %d:%s", record.Attempt, record.Status)
		}
		got = append(got, text)
	}
	want := []string{"0< 1/3571 1:interrupted 2:unfinished", "0.2<0 560/3560 1:interrupted 2:done", "0.2.1.1<0.2 3000/3000 1:done", "0.3<0 0/0 1:interrupted", "0.10<0 10/10 1:done"}
	if !slices.Equal(got, want) || run.Attempts != 2 || run.Agents[0].Subtree.Children != 4 {
		t.Errorf("got %q in %d attempts\nwant %q", got, run.Attempts, want)
	}
	child := run.Agent("0.2")
	if frame := child.Records[0].InFlight; frame == nil || frame.Seq != 1 || frame.Charge.TotalTokens != 500 {
		t.Errorf("in flight: %+v", frame)
	}
	if frames := must(child.Last().Frames(t.Context())); !frames[0].Reused || frames[1].Reused {
		t.Error("the first frame, and no other, was reused")
	}
	for running, want := range map[bool]abi.Status{true: view.Running, false: view.Interrupted} {
		if run.SetRunning(running); run.Agents[0].Status != want || run.Agent("0.3").Status != view.Interrupted {
			t.Errorf("the root is %s, want %s", run.Agents[0].Status, want)
		}
	}
}

func TestWhatADeadAgentLeftIsReadFromItsFrames(t *testing.T) {
	save := func(request abi.Request) journal.Frame {
		request.Op = abi.OpSave
		return exchange(request, abi.Artifact{})
	}
	refused := save(abi.Request{Name: "notes", Text: "refused"})
	refused.Outcome.Reply = []byte(`{"error":{"code":"too_large"}}`)
	checkpoint := json.RawMessage(`{"ok":true,"status":"done","evidence":[{"verified":true}],"handoff":{"goal":"g","to_do":["x"]}}`)
	j := journal.NewMemory(1 << 20)
	record(t, j, "0", 0, nil,
		save(abi.Request{Name: "notes", Text: "gone"}), save(abi.Request{Name: "notes", Text: "a"}), save(abi.Request{Name: "notes", Text: "b", Append: true}),
		refused, save(abi.Request{Name: "theirs", Handle: 1}), exchange(abi.Request{Op: abi.OpCheckpoint, Result: checkpoint}, struct{}{}),
		exchange(abi.Request{Op: abi.OpLog, Text: "step", Status: "done", Detail: "bulk"}, struct{}{}))
	record(t, j, "0.1", 0, &journal.Ending{Result: abi.Result{Artifacts: []abi.Artifact{{Name: "theirs", Content: "c"}}}})
	root := must(view.Open(t.Context(), j, "run")).Agents[0].Last()

	if got, want := must(root.Artifacts(t.Context())), []abi.Artifact{{Name: "notes", Bytes: 2, Content: "ab"}, {Name: "theirs", Bytes: 1, Content: "c"}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	result := must(root.Result(t.Context()))
	if !reflect.DeepEqual(result.Handoff, &abi.Handoff{Goal: "g", ToDo: []string{"x"}}) || result.Artifacts[0] != (abi.Artifact{Name: "notes", Bytes: 2}) {
		t.Errorf("got %+v", result)
	}
	if result.OK || result.Status != view.Unfinished || result.Evidence[0].Verified {
		t.Errorf("a checkpoint wrote the host's facts: %+v", result)
	}
	var log []view.LogEntry
	for entry, err := range root.Log(t.Context()) {
		log = append(log, must(entry, err))
	}
	if want := (view.LogEntry{Frame: 6, LogEntry: abi.LogEntry{Step: "step", Status: "done", Detail: "bulk"}}); !slices.Equal(log, []view.LogEntry{want}) {
		t.Errorf("the log is %+v", log)
	}
}

func TestARecordHasItsLimitsAndEachCallItsWindow(t *testing.T) {
	j := journal.NewMemory(1 << 20)
	spec := `{"agent":{"manifest":{"limits":{"window":900,"tokens":9000}}},"brief":{"input":[1]},"limits":{"window":4000,"tokens":5000}}`
	w := must(j.Begin(t.Context(), journal.Start{Run: "run", Path: "0", Spec: json.RawMessage(spec)}, nil))
	for seq, prompt := range []int64{700, 300} {
		frame := exchange(abi.Request{Op: abi.OpChat, Chat: abi.Chat{Messages: []abi.Message{user("hello")}}}, abi.ChatReply{PromptTokens: prompt, CompletionTokens: 20})
		frame.Intent.Active, frame.Outcome.Reused, frame.Outcome.Charge.ModelCalls = time.Duration(seq)*time.Second, seq == 0, int64(seq)
		must(0, j.Intend(t.Context(), w, seq, frame.Intent))
		must(0, j.Conclude(t.Context(), w, seq, *frame.Outcome))
	}
	root := must(view.Open(t.Context(), j, "run")).Agents[0]
	if got := root.Last().Limits; got != (abi.Limits{Window: 900, Tokens: 5000}) || root.Own.PeakWindow != 720 {
		t.Errorf("got the limits %+v and the peak %d", got, root.Own.PeakWindow)
	}
	if got := must(root.Last().Frames(t.Context()))[1]; got.At != 1 || got.Window != (view.Window{Prompt: 300, Completion: 20}) {
		t.Errorf("got %+v", got)
	}
}
