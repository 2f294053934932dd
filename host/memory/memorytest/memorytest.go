// Package memorytest checks that a [memory.Store] can stand behind the tools.
package memorytest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/memory"
)

// quota is small enough to fill, and holds all that the other checks write.
const quota = 2 << 20

// Run runs every check, each on an empty store that gives each tenant that quota.
func Run(t *testing.T, open func(t *testing.T, quota abi.Size) memory.Store) {
	for _, checks := range []map[string]func(*subject){scopeChecks, changeChecks, searchChecks, recallChecks} {
		for _, name := range slices.Sorted(maps.Keys(checks)) {
			t.Run(name, func(t *testing.T) {
				s := &subject{T: t, store: open(t, quota)}
				s.configure(memory.Options{})
				checks[name](s)
			})
		}
	}
}

const day = 24 * time.Hour

var start = time.Date(2030, 1, 2, 3, 4, 5, 678_901_234, time.UTC)

type subject struct {
	*testing.T
	store  memory.Store
	memory *memory.Memory
	// elapsed is the clock's distance from start.
	elapsed time.Duration
	calls   atomic.Int64
}

func (s *subject) configure(options memory.Options) {
	var err error
	options.Now = func() time.Time { return start.Add(s.elapsed) }
	s.memory, err = memory.New(s.store, options)
	s.must(err)
}

func (s *subject) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func acceptAll(context.Context, memory.Proposal) memory.Verdict { return memory.Accepted }

// An agent calls the tools as the gate would. An empty grant is the whole tool.
type agent struct {
	*subject
	host.Call
	grant string
}

var ours = memory.Filter{Tenant: "tenant"}

func (s *subject) agent(task, run, id string) agent {
	return agent{subject: s, Call: host.Call{Tenant: ours.Tenant, Task: task, Run: run, Path: "0", Agent: "name", AgentID: id}}
}

func (a agent) callOf(tool string) host.Call {
	call := a.Call
	call.Scope = host.Grants{{{Tool: tool, Pattern: a.grant}}}.Scope(tool)
	if call.Key == "" {
		call.Key = fmt.Sprint(a.calls.Add(1))
	}
	return call
}

func (a agent) tool(name string) host.Tool {
	tools := a.memory.Tools()
	return tools[slices.IndexFunc(tools, func(t host.Tool) bool { return t.Spec().Name == name })]
}

func (a agent) try(tool, args string, values ...any) (host.Output, error) {
	call := a.callOf(tool)
	call.Args = fmt.Appendf(nil, args, values...)
	return a.tool(tool).Call(a.Context(), call)
}

func (a agent) refused(code abi.Code, mention, tool, args string, values ...any) {
	a.Helper()
	if _, err := a.try(tool, args, values...); !errors.Is(err, code) || !strings.Contains(err.Error(), mention) {
		a.Errorf("%s %.100s: got %v, want %s with %q", tool, fmt.Sprintf(args, values...), err, code, mention)
	}
}

type receipt struct {
	Layer, Scope string
	Version      int64
	Proposal     string
	Verdict      memory.Verdict
}

func (a agent) write(args string, values ...any) (r receipt) {
	a.Helper()
	output, err := a.try(memory.WriteTool, args, values...)
	a.must(err)
	a.must(json.Unmarshal(output.Data, &r))
	return r
}

type note struct {
	Key, Text, Status, Source    string
	Version                      int64
	Time                         time.Time
	Tags                         []string
	Expired, Archived, Reconfirm bool
}

func (a agent) output(args string, values ...any) host.Output {
	a.Helper()
	output, err := a.try(memory.ReadTool, args, values...)
	a.must(err)
	if len(output.Sources) > 0 {
		a.Errorf("memory was offered as evidence: %v", output.Sources)
	}
	return output
}

func (a agent) read(args string, values ...any) []note {
	a.Helper()
	var reply struct{ Entries []note }
	a.must(json.Unmarshal(a.output(args, values...).Data, &reply))
	return reply.Entries
}

// finds wants a read to return these keys, in this order.
func (a agent) finds(keys, args string, values ...any) {
	a.Helper()
	var got []string
	for _, n := range a.read(args, values...) {
		got = append(got, n.Key)
	}
	if !slices.Equal(got, strings.Fields(keys)) {
		a.Errorf("%.100s finds %q, want %q", fmt.Sprintf(args, values...), got, keys)
	}
}

func countTokens(text string) int64 { return int64(len(text)+3) / 4 }

func (a agent) recall(goal string, window int64) []abi.Recollection {
	a.Helper()
	recaller := a.tool(memory.ReadTool).(host.Recaller)
	recalled, err := recaller.Recall(a.Context(), a.callOf(memory.ReadTool), abi.Brief{Goal: goal}, window, countTokens)
	a.must(err)
	return recalled
}

func (s *subject) room() (room int64) {
	s.must(s.store.Update(s.Context(), ours.Tenant, func(tx memory.Tx) (err error) { room, err = tx.Room(); return err }))
	return room
}

// embedAs gives a text one value for each topic, which counts that topic's words in it.
func embedAs(model string, topics ...string) func(...string) (host.Embedding, error) {
	return func(texts ...string) (host.Embedding, error) {
		embedding := host.Embedding{Model: model}
		for _, text := range texts {
			vector := make([]float32, len(topics)+1)
			vector[len(topics)] = 0.01
			for i, topic := range topics {
				for word := range strings.FieldsSeq(topic) {
					vector[i] += float32(strings.Count(text, word))
				}
			}
			embedding.Vectors = append(embedding.Vectors, vector)
		}
		return embedding, nil
	}
}
