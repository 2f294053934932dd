package memorytest

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/memory"
)

func (a agent) writeAll(keysAndTexts ...string) {
	a.Helper()
	for pair := range slices.Chunk(keysAndTexts, 2) {
		a.write(`{"key":%q,"text":%q}`, pair[0], pair[1])
	}
}

var searchChecks = map[string]func(*subject){
	"words are found in any form and script": func(s *subject) {
		a := s.agent("task", "run", "id")
		a.writeAll("k1", "The builds failed at the CAFÉ, on Go 1.26.", "k2", "项目预算是五万元，由Alice批准。", "k3", "计算结果保存在Redis缓存里", "k4", "我的猫爱吃鱼", "release-date", "Friday")
		for query, want := range map[string]string{
			"failing build": "k1", "cafe": "k1", "1.26": "k1", "1.2": "", "预算": "k2", "缓存": "k3", "猫": "k4", "ＲＥＤＩＳ": "k3",
			"谁批准了预算？": "k2", "alice预算": "k2", "预报": "", "releases": "release-date", "the": "",
		} {
			a.finds(want, `{"query":%q}`, query)
		}
	},
	"names and queries may hold any character, and be long": func(s *subject) {
		long := fmt.Sprint(rand.New(rand.NewPCG(1, 2)).Perm(2000))
		tasks := []string{"a\x00b", "a\x00c", "a", `\x61`, long + "1", long + "2"}
		for i, task := range tasks {
			a := s.agent(task, "run"+task, task)
			a.Key, a.Embed = task, embedAs(task, "ferry boat")
			a.write(`{"key":"k%d","text":"ferry","scope":"private"}`, i)
			a.finds(fmt.Sprint("k", i), `{"query":"\u0000boat"}`)
			filter := memory.Filter{Tenant: ours.Tenant, Task: task}
			entries, listErr := s.memory.List(s.Context(), filter, "")
			log, logErr := s.memory.Log(s.Context(), filter)
			if s.must(errors.Join(listErr, logErr)); len(entries) != 1 || len(log) != 2 || log[1].Query != "\x00boat" {
				s.Errorf("the task %.20q has %d entries and %d accesses", task, len(entries), len(log))
			}
		}
	},
	"a query is never syntax": func(s *subject) {
		a := s.agent("task", "run", "id")
		a.writeAll("k1", "ferry", "k2", "train")
		for _, query := range []string{`"ferry`, `ferry AND NOT (`, `ferry*`, `tokens:ferry`, `^ferry -`, `ferry'; --`, `ferry & !x | y:*`, `NEAR(ferry x)`, `#ferry`} {
			a.finds("k1", `{"query":%q}`, query)
		}
		for _, query := range []string{`*`, `"`, `fer*`, `%`} {
			a.finds("", `{"query":%q}`, query)
			a.finds("", `{"tags":[%q]}`, query)
		}
	},
	"rare words and priority rank higher, and tags narrow": func(s *subject) {
		a := s.agent("task", "run", "id")
		a.Embed = embedAs("m", "ferry boat")
		a.write(`{"key":"k1","text":"server timeout","tags":["C++ (x)","db"]}`)
		a.write(`{"key":"k2","text":"server ferry","priority":9,"tags":["db"]}`)
		a.write(`{"key":"k3","text":"server ferry"}`)
		a.finds("k2", `{"query":"boat","tags":["db"]}`)
		a.Embed = nil
		a.finds("k2 k3", `{"query":"ferry"}`)
		a.finds("k2 k1", `{"tags":["DB"]}`)
		a.finds("k1", `{"query":"server","tags":["db","c++ (x)"]}`)
		a.write(`{"key":"k2","text":"server ferry","version":1}`)
		a.finds("k1", `{"query":"ferry timeout","limit":1}`)
	},
	"an old entry is found behind many with its words": func(s *subject) {
		a := s.agent("task", "run", "id")
		a.write(`{"key":"old","text":"red blue"}`)
		a.write(`{"key":"urgent","text":"green","priority":1}`)
		place := memory.Place{Tenant: ours.Tenant, Layer: memory.Working, Scope: memory.Task, Task: "task"}
		s.must(s.store.Update(s.Context(), ours.Tenant, func(tx memory.Tx) error {
			for i := range 2100 {
				word := []string{"red", "blue"}[i%2]
				if i >= 2020 {
					word = "green"
				}
				entry := memory.Entry{Place: place, Key: fmt.Sprint(i), Version: 1, Status: memory.Valid, Content: memory.Content{Text: word}}
				if _, err := tx.Put(entry, []string{word}, start); err != nil {
					return err
				}
			}
			return nil
		}))
		a.finds("old", `{"query":"blue red","limit":1}`)
		a.finds("urgent", `{"query":"green","limit":1}`)
	},
	"a read is capped, and says so": func(s *subject) {
		a := s.agent("task", "run", "id")
		for i := range 7 {
			a.write(`{"key":"k%d","text":"small"}`, i)
			a.write(`{"key":"K%d","text":%q}`, i, strings.Repeat("large ", 1000))
		}
		for args, want := range map[string]int{`{"query":"small"}`: 5, `{"query":"large","limit":20}`: 2} {
			if output, got := a.output("%s", args), a.read("%s", args); len(got) != want || !output.Truncated || !strings.Contains(output.Text, "There are more") {
				s.Errorf("%s: got %d entries, want %d and a note", args, len(got), want)
			}
		}
	},
	"escapes count against a read's cap": func(s *subject) {
		a := s.agent("task", "run", "id")
		for i := range 8 {
			a.write(`{"key":"k%d","text":"%s"}`, i, strings.Repeat(`\u0001`, 2000))
		}
		if output := a.output(`{"limit":20}`); len(output.Text) > 17<<10 || !output.Truncated {
			s.Errorf("a read has %d bytes", len(output.Text))
		}
	},
	"a text that the embedder refuses holds up no other": func(s *subject) {
		a := s.agent("task", "run", "id")
		a.writeAll("dense", strings.Repeat("§", 1000), "plain", "a ship")
		a.Embed = func(texts ...string) (host.Embedding, error) {
			if slices.ContainsFunc(texts, func(text string) bool { return len(text) > 510 }) {
				return host.Embedding{}, errors.New("too many tokens")
			}
			return embedAs("m", "boat ship")(texts...)
		}
		a.finds("plain", `{"query":"boat"}`)
	},
	"vectors find what words do not, and both together rank first": func(s *subject) {
		a := s.agent("task", "run", "id")
		a.writeAll("early", "a boat, written with no embedder")
		a.Embed = embedAs("m", "ferry boat ship", "train")
		a.writeAll("both", "the ferry at nine", "meaning", "a ship", "word", "nine train train train train", "neither", "a train")
		if got := a.read(`{"query":"ferry nine"}`); len(got) != 4 || got[0].Key != "both" || slices.ContainsFunc(got, func(n note) bool { return n.Key == "neither" }) {
			s.Errorf("got %+v", got)
		}
		// The old vectors would make this a match for the boats.
		a.Embed = embedAs("another", "train rail", "ferry boat ship")
		a.finds("neither word", `{"query":"rail"}`)
	},
	"a search falls back to words, and says so": func(s *subject) {
		warnings := 0
		s.configure(memory.Options{Warn: func(error) { warnings++ }})
		a := s.agent("task", "run", "id")
		for i, vectors := range [][][]float32{nil, {{}}, {{0, 0}}, {{float32(math.NaN())}}, {{1}, {1}}} {
			a.Embed = func(...string) (e host.Embedding, err error) {
				if vectors == nil {
					err = errors.New("down")
				}
				return host.Embedding{Model: "m", Vectors: vectors}, err
			}
			a.write(`{"key":"k","text":"ferry","version":%d}`, i)
			if text := a.output(`{"query":"ferry"}`).Text; !strings.Contains(text, `"ferry"`) || !strings.Contains(text, "Vector search failed") || warnings != 2*(i+1) {
				s.Errorf("with the vectors %v, got %q and %d warnings", vectors, text, warnings)
			}
		}
	},
	"an old entry is marked until it is confirmed": func(s *subject) {
		a := s.agent("task", "run", "id")
		a.write(`{"key":"k","text":"ferry"}`)
		marked := func(want bool) {
			s.Helper()
			got, recalled := a.read(`{"query":"ferry"}`)[0], a.recall("ferry", 10_000)[0]
			if got.Reconfirm != want || strings.Contains(recalled.Source, "reconfirm") != want || got.Version != 1 {
				s.Errorf("after %v, got %+v and %+v", s.elapsed, got, recalled)
			}
		}
		s.elapsed = 30 * day
		marked(false)
		s.elapsed += day
		marked(true)
		a.write(`{"key":"k","action":"confirm","version":1}`)
		marked(false)
	},
	"a cold entry is archived until it is confirmed": func(s *subject) {
		a := s.agent("task", "run", "id")
		a.Embed = embedAs("m", "ferry boat")
		a.writeAll("cold", "ferry", "warm", "ferry")
		s.elapsed = 100 * day
		a.finds("warm", `{"key":"warm"}`)
		s.elapsed = 200 * day
		for _, args := range []string{`{"query":"ferry"}`, `{"query":"boat"}`, `{}`} {
			a.finds("warm", "%s", args)
		}
		if got := a.read(`{"key":"cold"}`); len(got) != 1 || !got[0].Archived || got[0].Text != "ferry" || len(a.recall("ferry", 10_000)) != 1 {
			s.Errorf("got %+v", got)
		}
		a.write(`{"key":"cold","action":"confirm","version":1}`)
		a.finds("cold warm", `{"query":"boat"}`)
	},
}
