package cluster_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/cluster"
	"github.com/airlock/airlock/runtime/internal/coordination"
	"github.com/airlock/airlock/runtime/store"
)

func (w *world) sql(statements string) {
	w.t.Helper()
	conn := must(pgx.Connect(w.t.Context(), w.url))
	defer func() { _ = conn.Close(w.t.Context()) }()
	must(conn.Exec(w.t.Context(), statements))
}

func TestWorkersStopAndDieAtRandomPointsOfATree(t *testing.T) {
	t.Run("in its first attempt", func(t *testing.T) { shakeTree(t, 1, false) })
	t.Run("once it is resumed", func(t *testing.T) { shakeTree(t, 2, true) })
}

func shakeTree(t *testing.T, seed uint64, resumed bool) {
	const branches, leaves, faults = 2, 3, 4
	w, random := newWorld(t), rand.New(rand.NewPCG(seed, 0))
	w.options.Heartbeat = 2 * time.Second
	pay := host.Func("pay", "", func(_ context.Context, args struct{ To string }) (string, error) {
		if w.note("pay "+args.To) > 1 {
			t.Errorf("%s was paid twice", args.To)
		}
		time.Sleep(150 * time.Millisecond)
		return "paid", nil
	})
	var tree []abi.Task
	for b := range branches {
		var own []abi.Task
		for l := range leaves {
			name := fmt.Sprint(b, ".", l)
			own = append(own, task(chat(name), `{"op":"tool","name":"pay","args":{"To":"`+name+`"}}`, chat(name+" again")))
		}
		tree = append(tree, task(delegate(own[1:]...), spawn(own[0]), chat(fmt.Sprint(b)), wait))
	}
	const calls = 1 + branches*(1+2*leaves)

	// A worker goes after a number of its events, so that the faults are as dense on a slow machine.
	hire := func() (_ *node, due <-chan struct{}) {
		var left atomic.Int64
		left.Store(2 + random.Int64N(14))
		struck := make(chan struct{})
		return w.workerWith(cluster.WorkOptions{Grace: time.Hour}, runtime.Options{Tools: []host.Tool{pay}, Events: func(runtime.Event) {
			if left.Add(-1) == 0 {
				close(struck)
			}
		}}), struck
	}
	caller, options := w.node(runtime.Options{}), runtime.RunOptions{Allow: []string{"Agent", "pay"}, ID: runtime.NewRunID()}
	run := func() (abi.Result, error) {
		return caller.start(t.Context(), options, delegate(tree...), chat("root"))()
	}
	reports := 1
	if resumed {
		calm := w.worker(cluster.WorkOptions{}, pay)
		options.Limits.ModelCalls = calls / 2
		must(run())
		calm.stop()
		options.Limits.ModelCalls, reports = 1000, 2
		run = func() (abi.Result, error) { return caller.Resume(t.Context(), options.ID, options) }
	}
	worker, due := hire()
	ended := sync.OnceValues(run)
	over, end := context.WithCancel(t.Context())
	go func() { _, _ = ended(); end() }()
	for range faults {
		select {
		case <-due:
		case <-over.Done():
			continue
		}
		time.Sleep(time.Duration(random.IntN(10_000)) * time.Microsecond)
		if dies := random.IntN(2) == 0; dies {
			_ = worker.store.Close()
		}
		worker.stop()
		worker, due = hire()
	}

	result := w.finished(caller, ended)
	if u := result.Usage; u.TotalTokens-u.EstimatedTokens != calls*tokensPerCall || u.Children != branches*(1+leaves) || u.ToolCalls != branches*leaves {
		t.Errorf("the bill is %+v", u)
	}
	for _, branch := range reply[[]abi.Result](t, result, 0) {
		for _, leaf := range append(reply[[]abi.Result](t, branch, 0), reply[abi.WaitReply](t, branch, 3).Result) {
			if !leaf.OK {
				t.Errorf("a leaf ended as %+v", leaf)
			}
		}
	}
	w.wantOnlyRootsReports(reports)
}

func TestAWorkerLostJustBeforeAnEndingChargesNothingTwice(t *testing.T) {
	w := newWorld(t)
	w.worker(cluster.WorkOptions{})
	caller := w.node(runtime.Options{})
	run := func() abi.Usage {
		return w.finished(caller, caller.start(t.Context(), allow("Agent"), delegate(task(delegate(task(chat("leaf"))))))).Usage
	}
	calm := run()
	// An ending is its record's entry number 1.
	w.sql(`CREATE SEQUENCE endings;
		CREATE FUNCTION lose() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN IF nextval(''endings'') % 2 = 1 THEN RAISE ''lost''; END IF; RETURN NEW; END';
		CREATE TRIGGER lose BEFORE INSERT ON entries FOR EACH ROW WHEN (NEW.id & 4294967295 = 1) EXECUTE FUNCTION lose()`)
	if got := run(); len(w.records()) != 6 || got.Children != calm.Children || got.TotalTokens != calm.TotalTokens || got.Fuel > calm.Fuel*11/10 || got.Fuel < calm.Fuel*9/10 {
		t.Errorf("from %d records the bill is %+v, and without a fault %+v", len(w.records()), got, calm)
	}
}

func TestARunEndsThoughItsNextWorkerCannotBeginARecord(t *testing.T) {
	w := newWorld(t)
	first, caller := w.worker(cluster.WorkOptions{}), w.node(runtime.Options{})
	ended := caller.start(t.Context(), allow("Agent"), delegate(task(chat("hold"))))
	<-w.held
	first.stop()
	w.sql(`ALTER TABLE records ADD CONSTRAINT full_up CHECK (number <= 2)`)
	w.worker(cluster.WorkOptions{})
	result := must(ended())
	wantFailure(t, result, abi.Cancelled, "full_up")
	if run := must(w.store.Run(t.Context(), result.RunID)); run.Status != abi.Failed {
		t.Errorf("the store has %+v", run)
	}
}

func TestAParentThatIsTakenOverCancelsAChildItHasNotRejoined(t *testing.T) {
	w := newWorld(t)
	var approvals atomic.Int64
	first := w.worker(cluster.WorkOptions{})
	caller := w.node(runtime.Options{Approve: func(context.Context, runtime.Approval) bool { return approvals.Add(1) <= 3 }})
	// The first child gives its place to the second while it asks, and has it again after the takeover. The third never starts.
	ended := caller.start(t.Context(), runtime.RunOptions{Ask: []string{"Agent"}, Limits: abi.Limits{Parallel: 1}},
		spawn(task(askColour, chat("hold first")), task(chat("hold second"), chat("hold second again")), task()),
		wait, `{"op":"answer","handle":1,"answers":["Red."]}`, chat("hold root"), `{"op":"cancel","handle":2}`, chat("hold after"))
	<-w.held
	<-w.held
	first.stop()
	w.worker(cluster.WorkOptions{})
	last := <-w.held
	for last.text != "hold after" {
		last = <-w.held
	}
	records := w.records()
	for _, record := range slices.Backward(records) {
		if record.Start.Path == "0.2" {
			if record.Ending == nil {
				t.Error("the child goes on after its parent has cancelled it")
			}
			break
		}
	}
	last.release()
	if w.finished(caller, ended); approvals.Load() != 3 {
		t.Errorf("three children took %d approvals", approvals.Load())
	}
}

func TestClosingAWorkersRuntimeHandsItsInstancesOver(t *testing.T) {
	w := newWorld(t)
	first, caller := w.worker(cluster.WorkOptions{}), w.node(runtime.Options{})
	ended := caller.start(t.Context(), allow("Agent"), delegate(task(chat("hold"))))
	<-w.held
	first.Close()
	w.worker(cluster.WorkOptions{})
	if child := reply[[]abi.Result](t, w.finished(caller, ended), 0)[0]; !child.OK {
		t.Errorf("the child ended as %+v", child)
	}
}

func TestAnAnswerServesOnlyItsOwnQuestion(t *testing.T) {
	w := newWorld(t)
	first, caller := w.worker(cluster.WorkOptions{}), w.node(runtime.Options{})
	var asks atomic.Int64
	ended := caller.start(t.Context(), runtime.RunOptions{Answer: func(ctx context.Context, asking abi.Result) ([]string, error) {
		if asks.Add(1) == 1 {
			<-ctx.Done()
		}
		return []string{"To: " + asking.Questions[0]}, nil
	}}, askColour)
	letters := func(kind string) []store.Item { return must(w.store.Items(t.Context(), store.ItemFilter{Kind: kind})) }
	eventually(t, "it asks", func() bool { return asks.Load() == 1 })
	first.stop()

	// It is as if the instance had asked something else on the worker that it lost.
	question := letters("cluster.question")[0]
	question.Value = bytes.ReplaceAll(question.Value, []byte("colour"), []byte("animal"))
	must(w.store.Put(t.Context(), question, nil))
	eventually(t, "that is answered", func() bool {
		return coordination.Of(w.store).Announce(t.Context(), question.Key) == nil && len(letters("cluster.answer")) == 1
	})
	w.worker(cluster.WorkOptions{})
	if got := reply[[]string](t, w.finished(caller, ended), 0); got[0] != "To: Which colour?" {
		t.Errorf("it heard %q", got)
	}
}

func TestAStoreThatStallsIsNoSignThatWorkersAreGone(t *testing.T) {
	w := newWorld(t)
	w.options.Heartbeat, w.options.Patience = time.Second, 4*time.Second
	w.worker(cluster.WorkOptions{})
	caller := w.node(runtime.Options{})
	ended := caller.start(t.Context(), allow(), chat("hold"))
	call := <-w.held
	w.sql(`BEGIN; LOCK TABLE items; SELECT pg_sleep(5.5); COMMIT`)
	call.release()
	w.finished(caller, ended)
}
