//go:build unix

package growth

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/bundle"
	"github.com/airlock/airlock/runtime/feed"
	"github.com/airlock/airlock/runtime/journal/view"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/sqlite"
)

// rounds is the unit of the jobs on a recorded run: see [lab.worker].
const rounds = "rounds of a tool call, a model call and a child"

var storeJobs = []job{
	{"journal/record", 10, rounds, func(l *lab, n int) func() {
		agent, _ := l.worker(n)
		return l.run(agent, anyBrief, answering, l.hasChildren(n))
	}},
	{"journal/show", 30, rounds, func(l *lab, n int) func() {
		s, id := l.recorded(n)
		return func() {
			run := must(view.Open(l.ctx, s, id))
			l.want(len(run.Agents), n+1, "agents")
			for _, agent := range run.Agents {
				must(agent.Last().Frames(l.ctx))
			}
			l.want(l.passages(run), n, "passages")
		}
	}},
	{"journal/evidence", 120, "quotes and KB in one source, shown", func(l *lab, n int) func() {
		s := l.store()
		agent := l.quoter(runtime.Options{Journal: s}, 1, 1000*n, n)
		id := l.succeeded(l.Run(l.ctx, agent, anyBrief, allowAll)).RunID
		return func() { l.want(l.passages(must(view.Open(l.ctx, s, id))), n, "passages") }
	}},
	{"journal/replay", 30, rounds, func(l *lab, n int) func() {
		_, id := l.recorded(n)
		return func() { l.succeeded(l.Replay(l.ctx, id, runtime.ReplayOptions{})) }
	}},
	{"journal/resume", 10, rounds, func(l *lab, n int) func() {
		agent, _ := l.worker(n)
		return func() {
			var asking abi.Result
			l.aside(func() { asking = must(l.Run(l.ctx, agent, anyBrief, allowAll)) })
			l.want(len(asking.Questions), 1, "questions")
			l.succeeded(l.Resume(l.ctx, asking.RunID, answering))
		}
	}},
	{"journal/export", 30, rounds, func(l *lab, n int) func() {
		s, id := l.recorded(n)
		return func() { check(bundle.Write(l.ctx, io.Discard, s, id)) }
	}},
	{"journal/import", 50, rounds, func(l *lab, n int) func() {
		s, id := l.recorded(n)
		var file bytes.Buffer
		check(bundle.Write(l.ctx, &file, s, id))
		return func() {
			imported := must(bundle.Read(l.ctx, bytes.NewReader(file.Bytes()), 0))
			l.want(len(must(imported.Records(l.ctx, id))), n+1, "records")
		}
	}},
	{"runs/list", 100, "runs, listed 20 at a time", func(l *lab, n int) func() {
		s := l.store()
		run := l.start(runtime.Options{Journal: s}).play()
		for range n {
			run()
		}
		return func() {
			listed := 0
			for page := must(s.Runs(l.ctx, store.Filter{Limit: 20})); len(page) > 0; {
				listed += len(page)
				page = must(s.Runs(l.ctx, store.Filter{Limit: 20, Below: page[len(page)-1].ID}))
			}
			l.want(listed, n, "runs")
		}
	}},
	{"runs/prune", 20, "runs", func(l *lab, n int) func() {
		s := l.store()
		run := l.start(runtime.Options{Journal: s}).play()
		return func() {
			l.aside(func() {
				for range n {
					run()
				}
			})
			l.want(len(must(s.Prune(l.ctx, store.Filter{}))), n, "runs")
		}
	}},
	{"memory/write", 30, "entries", func(l *lab, n int) func() {
		return l.withMemory().play(l.writes(n)...)
	}},
	{"memory/search", 100, "entries, and 10 searches", func(l *lab, n int) func() {
		inTask := runtime.RunOptions{Allow: allowAll.Allow, Task: "task"}
		l.run(l.withMemory().script(l.writes(n)...), anyBrief, inTask)()
		searches := listOf(10, func(int) abi.Request { return use(memory.ReadTool, object{"query": l.sentence()}) })
		return l.run(l.script(searches...), anyBrief, inTask)
	}},
	{"feed/events", 500, "events, kept and then followed", func(l *lab, n int) func() {
		events := feed.New(l.store(), nil)
		l.Cleanup(func() { check(events.Close()) })
		agent := l.start(runtime.Options{Events: events.Publish}).script(listOf(n, func(int) abi.Request {
			return abi.Request{Op: abi.OpLog, Text: l.sentence()}
		})...)
		over := make(chan struct{})
		close(over)
		return l.run(agent, anyBrief, allowAll, func(result abi.Result) {
			check(events.Flush(l.ctx))
			logged := 0
			for entry, err := range events.FollowUntil(l.ctx, result.RunID, 0, over) {
				if must(entry, err).Event.Kind == runtime.Logged {
					logged++
				}
			}
			l.want(logged, n, "events")
		})
	}},
}

func (l *lab) store() *sqlite.Store {
	s := must(sqlite.Open(filepath.Join(l.TempDir(), "store.db"), store.Options{}))
	l.Cleanup(func() { check(s.Close()) })
	return s
}

// worker returns an agent whose runs go to SQLite. In each of n rounds it reads a text, shows it
// to the model and starts a child. Then it asks a question, and finishes with a quote from each text.
func (l *lab) worker(n int) (abi.Agent, *sqlite.Store) {
	s, texts := l.store(), listOf(n, func(int) string { return l.prose(500) })
	check(l.start(runtime.Options{Journal: s, Tools: []host.Tool{textTool(texts...)}}).Register("child", l.script(readBrief)))
	var requests []abi.Request
	result := abi.Result{Conclusion: "Done."}
	for i, text := range texts {
		requests = append(requests, useText(i), chat(text), tasks(abi.OpDelegate, 1))
		result.Evidence = append(result.Evidence, abi.Evidence{Source: fmt.Sprint(i), Quote: text[:30]})
	}
	return l.script(append(requests, abi.Request{Op: abi.OpAsk, Questions: []string{"Is that all?"}}, finish(result))...), s
}

var answering = runtime.RunOptions{Allow: allowAll.Allow, Answer: func(context.Context, abi.Result) ([]string, error) {
	return []string{"Yes."}, nil
}}

func (l *lab) recorded(n int) (_ *sqlite.Store, id string) {
	agent, s := l.worker(n)
	return s, l.succeeded(l.Run(l.ctx, agent, anyBrief, answering)).RunID
}

// passages counts the root's quotes that can be shown in their sources.
func (l *lab) passages(run *view.Run) int {
	return len(slices.DeleteFunc(must(run.Agents[0].Last().Evidence(l.ctx)), func(c view.Citation) bool { return c.Passage == nil }))
}

func (l *lab) withMemory() *lab {
	return l.start(runtime.Options{Tools: must(memory.New(l.store().Memory(), memory.Options{})).Tools()})
}

func (l *lab) writes(n int) []abi.Request {
	return listOf(n, func(i int) abi.Request {
		return use(memory.WriteTool, object{"key": fmt.Sprint("note-", i), "text": l.sentence()})
	})
}
