package memorytest

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host/memory"
)

// A retrying store undoes each transaction once.
type retrying struct {
	memory.Store
	between func()
}

func (r *retrying) Update(ctx context.Context, tenant string, change func(memory.Tx) error) error {
	_ = r.Store.Update(ctx, tenant, func(tx memory.Tx) error { return errors.Join(change(tx), abi.Stopped) })
	if r.between != nil {
		r.between()
	}
	return r.Store.Update(ctx, tenant, change)
}

var changeChecks = map[string]func(*subject){
	"an entry keeps what it was given, and its earlier versions": func(s *subject) {
		a := s.agent("task", "run", "id")
		a.write(`{"key":"k","text":"one"}`)
		a.refused(abi.Conflict, "at version 1, not 0", memory.WriteTool, `{"key":"k","text":"two"}`)
		a.write(`{"key":"k","text":"<two>\r\n二","version":1,"tags":["B"," a","b"],"priority":3,"expires_in":"1.5d"}`)
		a.refused(abi.Conflict, "at version 2, not 1", memory.WriteTool, `{"key":"k","action":"deprecate","version":1}`)
		entries, err := s.memory.List(s.Context(), ours, "k")
		s.must(err)
		now := start.Truncate(time.Millisecond)
		want := memory.Entry{
			Place: memory.Place{Tenant: ours.Tenant, Layer: memory.Working, Scope: memory.Task, Task: "task"}, Key: "k", Version: 2, Status: memory.Valid,
			Content: memory.Content{Text: "<two>\r\n二", Tags: []string{"a", "b"}, Priority: 3, Expires: now.Add(36 * time.Hour)},
			Source:  memory.Source{Agent: "name", AgentID: "id", Run: "run", Path: "0"}, Time: now, Confirmed: now, ID: entries[len(entries)-1].ID,
		}
		if len(entries) != 2 || entries[0].Status != memory.Updated || entries[0].Text != "one" || !reflect.DeepEqual(entries[1], want) {
			s.Errorf("got %+v, want an updated version and %+v", entries, want)
		}
	},
	"bad input is refused, and changes nothing": func(s *subject) {
		a := s.agent("task", "run", "id")
		for args, mention := range map[string]string{
			`"key":"","text":"t"`: "the key", `"key":"a\nb","text":"t"`: "the key", `"key":"k","text":" "`: "empty",
			`"key":"k","text":"a\u0000"`: "zero byte", `"key":"k","text":"t","tags":[""]`: "a tag", `"key":"k","text":"t","priority":10`: "priority",
			`"key":"k","text":"t","version":-1`: "negative", `"key":"k","action":"erase"`: "action", `"key":"k","text":"t","action":"confirm"`: "no text",
			`"key":"k","text":"t","expires_in":"-1h"`: "span of time", `"key":"k","text":"t","expires_in":"1e30d"`: "span of time",
		} {
			a.refused(abi.BadRequest, mention, memory.WriteTool, `{%s}`, args)
		}
		a.refused(abi.TooLarge, "8192", memory.WriteTool, `{"key":"k","text":%q}`, strings.Repeat("x", 8193))
		a.refused(abi.TooLarge, "9 tags", memory.WriteTool, `{"key":"k","text":"t","tags":[%s"t"]}`, strings.Repeat(`"t",`, 8))
		a.refused(abi.NotFound, "no entry", memory.WriteTool, `{"key":"k","action":"confirm"}`)
		a.refused(abi.TooLarge, "2000", memory.ReadTool, `{"query":%q}`, strings.Repeat("x", 2001))
		a.refused(abi.BadRequest, "from 1 to 20", memory.ReadTool, `{"limit":21}`)
		a.refused(abi.BadRequest, "not both", memory.ReadTool, `{"key":"k","query":"q"}`)
		a.Meter = func(int64) error { return abi.Stopped }
		a.refused(abi.Stopped, "", memory.WriteTool, `{"key":"k","text":"t"}`)
		if room := s.room(); room != quota {
			s.Errorf("%d bytes are used", quota-room)
		}
	},
	"of writers that race, one wins": func(s *subject) {
		for version := range 3 {
			var wins atomic.Int64
			var writers sync.WaitGroup
			for range 8 {
				writers.Go(func() {
					if _, err := s.agent("task", "run", "id").try(memory.WriteTool, `{"key":"k","text":"t","version":%d}`, version); err == nil {
						wins.Add(1)
					} else if !errors.Is(err, abi.Conflict) {
						s.Error(err)
					}
				})
			}
			if writers.Wait(); wins.Load() != 1 {
				s.Fatalf("%d writes on version %d succeeded", wins.Load(), version)
			}
		}
	},
	"a call that is made again takes effect once": func(s *subject) {
		for _, layer := range []string{"working", "long"} {
			a := s.agent("task", "run", "id")
			a.Key = layer
			first := a.write(`{"key":"k","text":"t","layer":%q}`, layer)
			s.agent("task", "run", "id").write(`{"key":"k","text":"later","layer":%q,"version":%d}`, layer, first.Version)
			room := s.room()
			if again := a.write(`{"key":"k","text":"t","layer":%q}`, layer); again != first || s.room() != room {
				s.Errorf("got %+v and then %+v, which took %d bytes", first, again, room-s.room())
			}
		}
	},
	"a long-term change waits for its verdict": func(s *subject) {
		a := s.agent("task", "run", "id")
		var ids []string
		for _, text := range []string{"first", "rival"} {
			ids = append(ids, a.write(`{"key":"k","text":%q,"layer":"long"}`, text).Proposal)
		}
		a.finds("", `{"key":"k"}`)
		decide := func(tenant, id string, verdict memory.Verdict, want error) {
			s.Helper()
			if _, err := s.memory.Decide(s.Context(), tenant, id, verdict); !errors.Is(err, want) {
				s.Errorf("%s: got %v, want %v", verdict, err, want)
			}
		}
		decide("other", ids[0], memory.Accepted, abi.NotFound)
		decide(ours.Tenant, ids[0], memory.Accepted, nil)
		decide(ours.Tenant, ids[0], memory.Rejected, abi.Conflict)
		decide(ours.Tenant, ids[1], memory.Accepted, abi.Conflict)
		if pending, err := s.memory.Pending(s.Context(), ours); err != nil || len(pending) != 1 || pending[0].Text != "rival" {
			s.Errorf("got %+v and %v, want the rival", pending, err)
		}
		decide(ours.Tenant, ids[1], memory.Rejected, nil)
		for _, action := range []string{"deprecate", "confirm"} {
			if r := a.write(`{"key":"k","layer":"long","version":1,"action":%q}`, action); r.Verdict != memory.Pending {
				s.Errorf("%s: got %+v", action, r)
			}
		}
		if got := a.read(`{"key":"k"}`); len(got) != 1 || got[0].Text != "first" || got[0].Source != `agent "name" at 0 of run run` {
			s.Errorf("got %+v", got)
		}
	},
	"a proposal that has expired cannot be accepted": func(s *subject) {
		id := s.agent("task", "run", "id").write(`{"key":"k","text":"t","layer":"long","expires_in":"1h"}`).Proposal
		s.elapsed = time.Hour
		if _, err := s.memory.Decide(s.Context(), ours.Tenant, id, memory.Accepted); !errors.Is(err, abi.BadRequest) {
			s.Errorf("got %v", err)
		}
	},
	"a callback gives verdicts": func(s *subject) {
		s.configure(memory.Options{Review: func(_ context.Context, p memory.Proposal) memory.Verdict { return memory.Verdict(p.Text) }})
		a := s.agent("task", "run", "id")
		for _, verdict := range []memory.Verdict{memory.Accepted, memory.Rejected, memory.Pending} {
			if r := a.write(`{"key":%q,"text":%[1]q,"layer":"long"}`, verdict); r.Verdict != verdict {
				s.Errorf("got %+v, want %s", r, verdict)
			}
		}
		a.finds("accepted", `{}`)
	},
	"a failed transaction leaves nothing": func(s *subject) {
		err := s.store.Update(s.Context(), ours.Tenant, func(tx memory.Tx) error { return errors.Join(tx.Record(memory.Access{}), abi.Stopped) })
		if !errors.Is(err, abi.Stopped) || s.room() != quota {
			s.Errorf("got %v, with %d bytes used", err, quota-s.room())
		}
	},
	"only the last go at a transaction counts": func(s *subject) {
		a, again := s.agent("task", "run", "id"), &retrying{Store: s.store}
		a.write(`{"key":"k","text":"t"}`)
		direct := s.memory
		s.store = again
		s.configure(memory.Options{})
		a.finds("k", `{"key":"k"}`)
		// The first go meets a conflict, and the second does not.
		again.between = func() {
			place := memory.Place{Tenant: ours.Tenant, Layer: memory.Working, Scope: memory.Task, Task: "task"}
			s.must(direct.Forget(s.Context(), place, "k"))
		}
		if r := a.write(`{"key":"k","text":"anew"}`); r.Version != 1 {
			s.Errorf("got %+v", r)
		}
	},
	"no one run can fill the quota, and a rejection gives room back": func(s *subject) {
		flooder, text := s.agent("task", "flood", "id"), strings.Repeat(`\u0001`, 8000)
		var last error
		for last == nil {
			_, last = flooder.try(memory.WriteTool, `{"key":"k","text":"%s","layer":"long"}`, text)
		}
		if !errors.Is(last, abi.TooLarge) || !strings.Contains(last.Error(), "share") {
			s.Errorf("the flood ended with %v", last)
		}
		s.agent("other", "run", "id").write(`{"key":"k","text":"%s"}`, text)
		pending, err := s.memory.Pending(s.Context(), ours)
		s.must(err)
		before := s.room()
		if _, err := s.memory.Decide(s.Context(), ours.Tenant, pending[0].ID, memory.Rejected); err != nil || s.room()-before < 7000 {
			s.Errorf("a rejection freed %d bytes: %v", s.room()-before, err)
		}
	},
	"the quota counts everything, and the operator can free it": func(s *subject) {
		a, text := s.agent("task", "run", "id"), strings.Repeat("x", 8000)
		a.Embed = embedAs("m", slices.Repeat([]string{"x"}, 1000)...)
		takes := func(what string, least int64, do func()) {
			before := s.room()
			if do(); before-s.room() < least {
				s.Errorf("%s took %d bytes, want at least %d", what, before-s.room(), least)
			}
		}
		takes("an entry with a vector", 12000, func() { a.write(`{"key":"k","text":%q}`, text) })
		a.Embed = nil
		takes("a second version", 4000, func() { a.write(`{"key":"k","text":%q,"version":1}`, text) })
		takes("a proposal", 8000, func() { a.write(`{"key":"k","text":%q,"layer":"long"}`, text) })
		takes("a read", 2000, func() { a.read(`{"query":%q}`, text[:2000]) })
		filler := memory.Access{Query: strings.Repeat("x", int(s.room())-4000)}
		s.must(s.store.Update(s.Context(), ours.Tenant, func(tx memory.Tx) error { return tx.Record(filler) }))
		a.refused(abi.TooLarge, "quota", memory.WriteTool, `{"key":"more","text":%q}`, text)
		a.refused(abi.TooLarge, "quota", memory.WriteTool, `{"key":"more","text":%q,"layer":"long"}`, text)
		a.finds("", `{"key":"more"}`)

		foreigner := a
		foreigner.Tenant = "other"
		foreigner.write(`{"key":"more","text":%q}`, text)
		place := memory.Place{Tenant: ours.Tenant, Layer: memory.Working, Scope: memory.Task, Task: "task"}
		_, err := s.memory.Apply(s.Context(), memory.Change{Action: memory.Write, Place: place, Key: "k", Base: 2, Content: memory.Content{Text: text}})
		s.must(err)
		a.refused(abi.TooLarge, "quota", memory.ReadTool, `{"key":"k"}`)
		var warning error
		s.configure(memory.Options{Warn: func(err error) { warning = err }})
		if got := a.recall(text[:100], 10_000); len(got) != 1 || !strings.Contains(got[0].Text, "memory is full") || !errors.Is(warning, abi.TooLarge) {
			s.Errorf("at the quota, an agent recalls %+v, with the warning %v", got, warning)
		}
		s.must(s.memory.Forget(s.Context(), place, "k"))
		a.write(`{"key":"k","text":%q}`, text)
	},
}
