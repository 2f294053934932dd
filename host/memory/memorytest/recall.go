package memorytest

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host/memory"
)

var recallChecks = map[string]func(*subject){
	"what no longer holds, or does not yet, is never shown": func(s *subject) {
		a := s.agent("task", "run", "id")
		a.Embed = embedAs("m", "ferry")
		a.writeAll("replaced", "ferry WRONG", "deprecated", "ferry WRONG")
		a.write(`{"key":"replaced","text":"ferry right","version":1}`)
		a.write(`{"key":"deprecated","action":"deprecate","version":1}`)
		a.write(`{"key":"expired","text":"ferry WRONG","expires_in":"1h"}`)
		a.write(`{"key":"proposed","text":"ferry WRONG","layer":"long"}`)
		s.elapsed = time.Hour
		shown := []any{a.recall("the wrong ferry", 100_000)}
		for _, args := range []string{`{}`, `{"query":"wrong ferry"}`, `{"key":"replaced"}`, `{"key":"deprecated"}`, `{"key":"expired"}`, `{"key":"proposed"}`} {
			output := a.output("%s", args)
			shown = append(shown, output.Text, string(output.Data))
		}
		if seen := fmt.Sprint(shown); strings.Contains(seen, "WRONG") || strings.Count(seen, "ferry right") != 7 {
			s.Errorf("an agent saw %s", seen)
		}
		if got := a.read(`{"key":"expired"}`); len(got) != 1 || !got[0].Expired || got[0].Version != 1 {
			s.Errorf("got %+v, want the version that a writer needs", got)
		}
		a.refused(abi.BadRequest, "written anew", memory.WriteTool, `{"key":"expired","action":"confirm","version":1}`)
		a.write(`{"key":"deprecated","text":"train","version":2}`)
		a.finds("deprecated", `{"query":"train"}`)
	},
	"recall keeps to its allowance, and to the sentences that matter": func(s *subject) {
		a, filler := s.agent("task", "run", "id"), strings.Repeat("Nothing of note happened that day. ", 50)
		a.writeAll("buried", filler+"The ferry leaves at nine. "+filler, "unbroken", strings.Repeat("渡轮九点出发", 400), "other", "Trains are late.")
		for i := range 25 {
			a.write(`{"key":"k%d","text":"The ferry is number %[1]d. %s"}`, i, filler)
		}
		for _, window := range []int64{0, 100, 500, 777, 3000, 1_000_000} {
			for _, goal := range []string{"When does the ferry leave?", "ferry", "渡轮几点出发"} {
				recalled, tokens := a.recall(goal, window), int64(0)
				for _, r := range recalled {
					if tokens += countTokens(r.Source) + countTokens(r.Text); !utf8.ValidString(r.Text) || !strings.Contains(r.Text, "…") && len(r.Text) < len(filler) {
						s.Errorf("got %q, with no mark where it was cut", r.Text)
					}
				}
				if tokens > min(window/10, 1000) || window > 500 && len(recalled) == 0 {
					s.Errorf("%q in a window of %d: %d entries take %d tokens", goal, window, len(recalled), tokens)
				}
			}
		}
		want := `working/task memory "buried" version 1, by agent "name" at 0 of run run on 2030-01-02`
		if got := a.recall("When does the ferry leave?", 1000); len(got) == 0 || got[0].Source != want || !strings.Contains(got[0].Text, "… The ferry leaves at nine. …") {
			s.Errorf("got %+v", got)
		}
		s.configure(memory.Options{RecallTokens: abi.None})
		if got := a.recall("ferry", 100_000); got != nil {
			s.Errorf("with recall off, got %+v", got)
		}
	},
	"recall pays for the tokens that it counts": func(s *subject) {
		a, units := s.agent("task", "run", "id"), int64(0)
		a.writeAll("k", strings.Repeat("ferry ", 1000))
		a.Meter = func(more int64) error { units += more; return nil }
		if a.recall("ferry", 10_000); units < 100*6000 {
			s.Errorf("it paid %d units", units)
		}
	},
	"the log shows whose writes reached whom": func(s *subject) {
		writer, reader := s.agent("task", "first", "w"), s.agent("task", "second", "r")
		writer.writeAll("seen", "ferry", "unseen", "train")
		reader.recall("ferry", 10_000)
		reader.finds("seen", `{"query":"ferry"}`)
		reader.finds("seen", `{"key":"seen"}`)
		reader.refused(abi.Conflict, "", memory.WriteTool, `{"key":"seen","text":"t"}`)
		log, err := s.memory.Log(s.Context(), memory.Filter{Tenant: ours.Tenant, Task: "task"})
		s.must(err)
		var ops []memory.Op
		for _, access := range log {
			ops = append(ops, access.Op)
		}
		if got := fmt.Sprint(ops); got != "[write write recall read read conflict]" {
			s.Errorf("the log has %s", got)
		}
		graph := memory.GraphOf(log)
		edge := memory.Edge{From: "n1", To: "n2", Layer: memory.Working, Scope: memory.Task, Key: "seen", Version: 1, Via: memory.OpRecall}
		read := edge
		read.Via = memory.OpRead
		if !slices.Equal(graph.Edges, []memory.Edge{edge, read}) || len(graph.Nodes) != 2 || graph.Nodes[0].Writes != 2 || graph.Nodes[1].Run != "second" {
			s.Errorf("got %+v", graph)
		}
	},
}
