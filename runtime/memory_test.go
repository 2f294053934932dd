package runtime_test

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/host/openai"
	"github.com/airlock/airlock/host/openai/openaitest"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/internal/guesttest"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/sqlite"
)

func newMemoryRig(t *testing.T, options runtime.Options) (*rig, *memory.Memory) {
	t.Helper()
	s, err := sqlite.Open(filepath.Join(t.TempDir(), "store.db"), store.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	m, err := memory.New(s.Memory(), memory.Options{})
	if err != nil {
		t.Fatal(err)
	}
	options.Tools, options.Journal = m.Tools(), s
	return newRig(t, options), m
}

var memoryGrants = []string{memory.ReadTool, memory.WriteTool, "Agent"}

func inTask(name string) runtime.RunOptions {
	return runtime.RunOptions{Allow: memoryGrants, Task: name}
}

func remember(key, text, more string) string {
	return useTool(memory.WriteTool, fmt.Sprintf(`{"key":%q,"text":%q%s}`, key, text, more))
}

func TestTwoTasksAtOnceNeverSeeEachOthersMemory(t *testing.T) {
	r, _ := newMemoryRig(t, runtime.Options{})
	// Each step's text has the words of the puppet's goal, so it is recalled too.
	workers := []runtime.RunOptions{inTask("red"), inTask("blue"), inTask("red")}
	workers[2].Tenant = "other"
	search := useTool(memory.ReadTool, `{"query":"script","limit":20}`)
	var running sync.WaitGroup
	for i, options := range workers {
		running.Go(func() {
			own := fmt.Sprint("script secret", i)
			var steps []any
			for _, place := range []string{`"short"`, `"working"`, `"short","scope":"private"`, `"working","scope":"private"`, `"long"`} {
				steps = append(steps, remember("plan", own, `,"layer":`+place), search)
			}
			steps = append(steps, useTool(memory.ReadTool, `{"key":"plan"}`), delegate(task(memoryGrants, askBrief, search)))
			for _, result := range []abi.Result{r.run(options, steps...), r.run(options, askBrief, search)} {
				seen := string(result.Output)
				if all, mine := strings.Count(seen, "script secret"), strings.Count(seen, own); mine == 0 || all != mine || strings.Contains(seen, `"error"`) {
					t.Errorf("task %d saw %d entries, of which %d are its own: %s %v", i, all, mine, seen, result.Failure)
				}
			}
		})
	}
	running.Wait()
}

func TestOfChildrenThatRaceToWriteOneWins(t *testing.T) {
	r, _ := newMemoryRig(t, runtime.Options{})
	racers := slices.Repeat([]abi.Task{task(memoryGrants, remember("leader", "me", `,"version":1`))}, 12)
	result := r.run(inTask("race"), remember("leader", "nobody", ""), delegate(racers...), useTool(memory.ReadTool, `{"key":"leader"}`))
	var winners []int
	for _, child := range reply[[]abi.Result](t, result, 1) {
		if _, refusal := guesttest.Reply[any](t, child, 0); refusal == nil {
			winners = append(winners, child.Handle)
		} else {
			wantRefusal(t, child, 0, abi.Conflict, "is at version 2")
		}
	}
	if text := reply[abi.ToolReply](t, result, 2).Text; len(winners) != 1 || !strings.Contains(text, fmt.Sprintf("at 0.%d of run %s", winners[0], result.RunID)) {
		t.Errorf("the winners are %v, and memory says %s", winners, text)
	}
}

func TestPrivateMemoryFollowsTheIDAndNotTheName(t *testing.T) {
	r, _ := newMemoryRig(t, runtime.Options{})
	owner, namesake, renamed := r.puppet, r.puppet, r.puppet
	owner.ID, namesake.ID, renamed.ID, renamed.Manifest.Name = "one", "two", "one", "other"
	r.runAgent(t.Context(), owner, inTask("t"), remember("diary", "dear diary", `,"scope":"private"`))
	for _, agent := range []abi.Agent{namesake, renamed} {
		text := reply[abi.ToolReply](t, r.runAgent(t.Context(), agent, inTask("t"), useTool(memory.ReadTool, `{"key":"diary"}`)), 0).Text
		if strings.Contains(text, "dear") != (agent.ID == owner.ID) {
			t.Errorf("the agent with the id %s got %s", agent.ID, text)
		}
	}
}

func TestRecallNeedsTheGrantIsNoEvidenceAndReplays(t *testing.T) {
	r, m := newMemoryRig(t, runtime.Options{})
	const fact = "The script starts at nine."
	result := r.run(inTask("t"), remember("time", fact, ""), delegate(task(memoryGrants, askBrief), task([]string{memory.WriteTool}, askBrief),
		task(memoryGrants, useTool(memory.ReadTool, `{"key":"time"}`), finish(`{"conclusion":"c","evidence":[{"source":"time","quote":"`+fact+`"}]}`))))
	children := reply[[]abi.Result](t, result, 1)
	if got := reply[abi.BriefReply](t, children[0], 0).Brief.Recalled; len(got) != 1 || got[0].Text != fact || !strings.Contains(got[0].Source, result.RunID) {
		t.Errorf("the child recalled %+v", got)
	}
	if got := reply[abi.BriefReply](t, children[1], 0).Brief.Recalled; got != nil {
		t.Errorf("without the grant, the child recalled %+v", got)
	}
	if got := children[2].Evidence; len(got) != 1 || got[0].Verified {
		t.Errorf("got the evidence %+v", got)
	}
	if _, err := r.Replay(t.Context(), result.RunID, runtime.ReplayOptions{}); err != nil {
		t.Error(err)
	}
	log, err := m.Log(t.Context(), memory.Filter{Run: result.RunID})
	if graph := memory.GraphOf(log); err != nil || len(log) != 4 || len(graph.Nodes) != 3 || len(graph.Edges) != 3 {
		t.Errorf("got the log %+v and %v", log, err)
	}
}

func TestEmbeddingsAreOnTheBill(t *testing.T) {
	var down atomic.Bool
	var billed atomic.Int64
	embedder, err := openai.NewEmbedder(openai.Options{Model: "embed", BaseURL: openaitest.NewEmbeddings(t, func(text string) ([]float32, int64) {
		if down.Load() {
			return nil, 0
		}
		billed.Add(7)
		return []float32{float32(strings.Count(text, "boat") + strings.Count(text, "ferry")), 0.1}, 7
	})})
	if err != nil {
		t.Fatal(err)
	}
	r, _ := newMemoryRig(t, runtime.Options{Embedder: embedder, Prices: ledger.Prices{"embed": {Input: 1000}}})
	search := useTool(memory.ReadTool, `{"query":"boat at nine"}`)
	// One embedding each for the write, the child's recall and its search.
	result := r.run(inTask("t"), remember("k", "the ferry", ""), delegate(task(memoryGrants, useTool(memory.ReadTool, `{"query":"boat"}`))))
	child := reply[[]abi.Result](t, result, 1)[0]
	if u := result.Usage; billed.Load() != 21 || u.TotalTokens != 21 || math.Abs(u.CostUSD-0.021) > 1e-9 || child.Usage.TotalTokens != 14 {
		t.Errorf("the server billed %d tokens, the run %+v, and the child %+v", billed.Load(), u, child.Usage)
	}
	if text := reply[abi.ToolReply](t, child, 0).Text; !strings.Contains(text, "the ferry") {
		t.Errorf("by meaning, the child found %s", text)
	}

	poor := inTask("t")
	poor.Limits.Tokens = 3
	if wantFailure(t, r.run(poor, search), abi.TokensExceeded, "tokens", ""); billed.Load() != 21 {
		t.Errorf("past the budget, the server billed %d tokens", billed.Load()-21)
	}

	down.Store(true)
	result = r.run(inTask("t"), remember("k2", "nine o'clock", ""), search)
	if text := reply[abi.ToolReply](t, result, 1).Text; !strings.Contains(text, "o'clock") || !strings.Contains(text, "Vector search failed") || result.Usage.TotalTokens != 0 {
		t.Errorf("with the server down, got %s for %d tokens", text, result.Usage.TotalTokens)
	}
}
