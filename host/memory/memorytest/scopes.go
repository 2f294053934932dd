package memorytest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host/memory"
)

const allKinds = "long/global long/private long/task short/private short/task working/private working/task"

// writeEverywhere leaves an entry in each place, whose key is its layer and scope.
func (a agent) writeEverywhere(text string) {
	for kind := range strings.FieldsSeq(allKinds) {
		layer, scope, _ := strings.Cut(kind, "/")
		a.write(`{"key":%q,"text":%q,"layer":%q,"scope":%q}`, kind, text, layer, scope)
	}
}

var scopeChecks = map[string]func(*subject){
	"each place is seen by those it is for, in every way of reading": func(s *subject) {
		s.configure(memory.Options{Review: acceptAll})
		writer, foreigner, narrow := s.agent("task", "run", "id"), s.agent("task", "run", "id"), s.agent("task", "run", "id")
		foreigner.Tenant, narrow.grant, writer.Embed = "other", "working", embedAs("m", "ferry boat")
		writer.writeEverywhere("the ferry")
		for want, reader := range map[string]agent{
			allKinds: writer,
			"long/global long/task short/task working/task":                   s.agent("task", "run", "same name"),
			"long/global long/private long/task working/private working/task": s.agent("task", "later", "id"),
			"long/global long/private":                                        s.agent("other", "other", "id"),
			"long/global":                                                     s.agent("", "other", ""),
			"working/private working/task":                                    narrow,
			"":                                                                foreigner,
		} {
			reader.Embed = writer.Embed
			ways := map[string][]note{
				"words": reader.read(`{"query":"ferry","limit":20}`), "vectors": reader.read(`{"query":"boat","limit":20}`),
				"a list": reader.read(`{"limit":20}`), "key": nil, "recall": nil,
			}
			for kind := range strings.FieldsSeq(allKinds) {
				ways["key"] = append(ways["key"], reader.read(`{"key":%q}`, kind)...)
			}
			for _, r := range reader.recall("ferry", 100_000) {
				ways["recall"] = append(ways["recall"], note{Key: strings.Fields(r.Source)[0]})
			}
			for way, notes := range ways {
				var got []string
				for _, n := range notes {
					got = append(got, n.Key)
				}
				if slices.Sort(got); strings.Join(got, " ") != want {
					s.Errorf("by %s, a reader sees %q, want %q", way, got, want)
				}
			}
		}
	},
	"a place that is missing or not granted is refused": func(s *subject) {
		a := s.agent("", "run", "")
		for args, mention := range map[string]string{
			`"layer":"short","scope":"global"`: "only the long layer", `"layer":"working","scope":"global"`: "only the long layer",
			`"layer":"working"`: "setting: task", `"layer":"long","scope":"task"`: "setting: task", `"layer":"short","scope":"private"`: "agent's id",
			`"layer":"medium"`: "not short", `"scope":"world"`: "not private",
			`"task":"other"`: "unknown field", `"tenant":"other"`: "unknown field", `"source":"me"`: "unknown field",
		} {
			a.refused(abi.BadRequest, mention, memory.ReadTool, `{%s}`, args)
			a.refused(abi.BadRequest, mention, memory.WriteTool, `{"key":"k","text":"t",%s}`, args)
		}
		a.grant = "working"
		a.refused(abi.BadRequest, "setting: task", memory.ReadTool, `{}`)
		a.refused(abi.BadRequest, "setting: task", memory.WriteTool, `{"key":"k","text":"t"}`)
		a.refused(abi.Denied, "long/global", memory.WriteTool, `{"key":"k","text":"t","layer":"long"}`)
		a.refused(abi.Denied, "short/task", memory.ReadTool, `{"layer":"short"}`)
		if recalled := a.recall("anything", 1000); recalled != nil {
			s.Errorf("recalled %v", recalled)
		}
	},
	"a write goes by default to the nearest place that is granted": func(s *subject) {
		for want, given := range map[string][2]string{
			"working/task": {"task", ""}, "short/task": {"", ""}, "short/private": {"", "private"}, "long/global": {"task", "Long"}, "long/task": {"task", "long/task"},
		} {
			a := s.agent(given[0], "run", "id")
			a.grant = given[1]
			if r := a.write(`{"key":"k","text":"t"}`); r.Layer+"/"+r.Scope != want {
				s.Errorf("with the task and grant %q, it went to %+v, want %s", given, r, want)
			}
		}
	},
	"what another task has changes no reply, error or charge": func(s *subject) {
		s.configure(memory.Options{Review: acceptAll})
		observe := func(tenant string) string {
			var seen strings.Builder
			a := s.agent("mine", "run", "id")
			a.Tenant, a.Embed = tenant, embedAs("m", "apple", "pear")
			a.Meter = func(units int64) error { fmt.Fprintln(&seen, units); return nil }
			for _, step := range [][2]string{
				{memory.ReadTool, `{"key":"k0"}`}, {memory.ReadTool, `{"query":"apple"}`}, {memory.WriteTool, `{"key":"k1","text":"x","version":1}`},
				{memory.WriteTool, `{"key":"k0","text":"apple"}`}, {memory.WriteTool, `{"key":"k1","text":"pear"}`},
				{memory.WriteTool, `{"key":"k2","text":"plum"}`}, {memory.ReadTool, `{"query":"apple pear plum"}`}, {memory.ReadTool, `{}`},
			} {
				output, err := a.try(step[0], "%s", step[1])
				fmt.Fprintln(&seen, output.Text, err)
			}
			return seen.String()
		}
		for i := range 30 {
			s.agent("theirs", "their run", "id").write(`{"key":"k%d","text":"pear plum"}`, i)
		}
		if crowded, alone := observe(ours.Tenant), observe("empty"); crowded != alone {
			s.Errorf("beside another task:\n%s\nalone:\n%s", crowded, alone)
		}
	},
	"the operator's filter takes in a task, a run and what they share": func(s *subject) {
		s.configure(memory.Options{Review: acceptAll})
		s.agent("a", "a1", "id").writeEverywhere("text")
		s.agent("a", "a2", "id").write(`{"key":"k","text":"t","layer":"short"}`)
		s.agent("b", "b1", "id").write(`{"key":"k","text":"t"}`)
		s.agent("", "c1", "id").write(`{"key":"k","text":"t"}`)
		for filter, want := range map[memory.Filter][2]int{
			ours: {10, 13}, {Tenant: "other"}: {0, 0}, {Tenant: ours.Tenant, Task: "a"}: {8, 11},
			{Tenant: ours.Tenant, Task: "b"}: {3, 1}, {Tenant: ours.Tenant, Task: "a", Run: "a2"}: {6, 1},
			{Tenant: ours.Tenant, Run: "c1"}: {3, 1},
		} {
			entries, listErr := s.memory.List(s.Context(), filter, "")
			log, logErr := s.memory.Log(s.Context(), filter)
			if s.must(errors.Join(listErr, logErr)); [2]int{len(entries), len(log)} != want {
				s.Errorf("%+v has %d entries and %d accesses, want %v", filter, len(entries), len(log), want)
			}
		}
	},
}
