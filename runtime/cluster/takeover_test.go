package cluster_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/cluster"
	"github.com/airlock/airlock/runtime/internal/guesttest"
	"github.com/airlock/airlock/runtime/store"
)

func TestAWorkerThatStopsHandsOverWithoutLoss(t *testing.T) {
	w := newWorld(t)
	first, caller := w.worker(cluster.WorkOptions{Grace: time.Hour}), w.node(runtime.Options{})
	steps := func(hold string) []any {
		return []any{chat("root"), delegate(task(chat("early"))), spawn(task(delegate(task(chat("leaf"), chat(hold), chat("after"))))), wait}
	}
	ended := caller.start(t.Context(), allow("Agent"), steps("hold")...)
	call := <-w.held
	go first.stop()
	w.worker(cluster.WorkOptions{})
	eventually(t, "the parents are taken over", func() bool { return len(w.records()) == 6 })
	call.release()
	result := w.finished(caller, ended)
	w.wantSeen(1, "root", "early", "leaf", "hold", "after")

	got, calm := result.Usage, w.finished(caller, caller.start(t.Context(), allow("Agent"), steps("hold")...)).Usage
	if got.TotalTokens != calm.TotalTokens || got.ModelCalls != calm.ModelCalls || got.Children != calm.Children || got.Fuel > calm.Fuel*11/10 {
		t.Errorf("the bill is %+v, and without a takeover %+v", got, calm)
	}
}

func TestWhatWasUnderWayIsChargedAndNotRepeatedInSilence(t *testing.T) {
	w := newWorld(t)
	paying := make(chan struct{}, 2)
	pay := host.Func("pay", "", func(ctx context.Context, _ struct{}) (string, error) {
		paying <- struct{}{}
		<-ctx.Done()
		return "", ctx.Err()
	})
	first, caller := w.worker(cluster.WorkOptions{}, pay), w.node(runtime.Options{})
	ended := caller.start(t.Context(), allow("Agent", "pay"), delegate(task(chat("done"), chat("hold")), task(useTool("pay"))))
	<-w.held
	<-paying
	first.stop()
	w.worker(cluster.WorkOptions{}, pay)
	result := w.finished(caller, ended)

	w.wantSeen(1, "done")
	w.wantSeen(2, "hold")
	if u := result.Usage; u.ModelCalls != 3 || u.EstimatedTokens == 0 || u.TotalTokens-u.EstimatedTokens != 2*tokensPerCall {
		t.Errorf("the bill is %+v", u)
	}
	_, refusal := guesttest.Reply[any](t, reply[[]abi.Result](t, result, 0)[1], 0)
	if len(paying) > 0 || refusal == nil || refusal.Code != abi.OutcomeUnknown || len(result.Interrupted) != 1 || result.Interrupted[0].Path != "0.2" {
		t.Errorf("the child was told %v, and the result lists %+v", refusal, result.Interrupted)
	}
}

func TestQuestionsAndApprovalsOutlastAWorker(t *testing.T) {
	w := newWorld(t)
	pay := host.Func("pay", "", func(context.Context, struct{}) (string, error) { return "paid", nil })
	waiting, proceed := make(chan context.Context, 4), make(chan struct{})
	decide := func(ctx context.Context) bool {
		waiting <- ctx
		select {
		case <-proceed:
		case <-ctx.Done():
		}
		return true
	}
	first := w.worker(cluster.WorkOptions{}, pay)
	caller := w.node(runtime.Options{Approve: func(ctx context.Context, _ runtime.Approval) bool { return decide(ctx) }})
	options := runtime.RunOptions{Allow: []string{"Agent"}, Ask: []string{"pay"}, Answer: func(ctx context.Context, _ abi.Result) ([]string, error) {
		decide(ctx)
		return []string{"Red."}, nil
	}}
	ended := caller.start(t.Context(), options, delegate(task(askColour, askColour)), `{"op":"answer","handle":1,"answers":["One."]}`, wait,
		spawn(task(useTool("pay"))), askColour, wait, `{"op":"answer","handle":1,"answers":["Two."]}`, wait)
	before := []context.Context{<-waiting, <-waiting}
	first.stop()
	w.worker(cluster.WorkOptions{}, pay)
	<-waiting
	eventually(t, "the old approval is withdrawn, and the question stands", func() bool { return (before[0].Err() == nil) != (before[1].Err() == nil) })
	close(proceed)

	result := w.finished(caller, ended)
	payer, asker := reply[abi.WaitReply](t, result, 5).Result, reply[abi.WaitReply](t, result, 7).Result
	if reply[abi.ToolReply](t, payer, 0).Text != "paid" || reply[[]string](t, asker, 0)[0] != "One." || reply[[]string](t, asker, 1)[0] != "Two." || len(waiting) > 0 {
		t.Errorf("got %s", result.Output)
	}
}

func TestARunThatIsCancelledBetweenWorkersLeavesNothingOpen(t *testing.T) {
	w := newWorld(t)
	first, caller := w.worker(cluster.WorkOptions{}), w.node(runtime.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	ended := caller.start(ctx, allow("Agent"), delegate(task(delegate(task(chat("hold"))))))
	<-w.held
	first.stop()
	cancel()
	w.worker(cluster.WorkOptions{})
	result := must(ended())
	wantFailure(t, result, abi.Cancelled, "")
	w.wantTidy(caller, result)
}

func TestARunOutlivesItsCallerAndIsJoined(t *testing.T) {
	w := newWorld(t)
	w.worker(cluster.WorkOptions{})
	first, options := w.node(runtime.Options{}), runtime.RunOptions{Allow: []string{"Agent"}, ID: runtime.NewRunID()}
	ended := first.start(t.Context(), options, delegate(task(chat("hold"))), askColour)
	call := <-w.held
	first.Close()
	if _, err := ended(); !errors.Is(err, runtime.ErrClosed) {
		t.Fatalf("the caller that closed got %v", err)
	}
	call.release()

	second := w.node(runtime.Options{})
	options.Answer = func(context.Context, abi.Result) ([]string, error) { return []string{"Red."}, nil }
	result := w.finished(second, func() (abi.Result, error) { return second.Resume(t.Context(), options.ID, options) })
	if w.wantSeen(1, "hold"); reply[[]string](t, result, 1)[0] != "Red." || len(w.records()) != 2 {
		t.Errorf("got %s from %d records", result.Output, len(w.records()))
	}
}

func TestAResumeThatIsPrunedInTheQueueEnds(t *testing.T) {
	w := newWorld(t)
	w.options.Patience = time.Hour
	only := w.worker(cluster.WorkOptions{})
	asking := must(w.node(runtime.Options{}).start(t.Context(), allow(), askColour)())
	only.stop()

	w.options.Heartbeat = time.Second
	caller, ended := w.node(runtime.Options{}), make(chan error)
	go func() {
		_, err := caller.Resume(t.Context(), asking.RunID, allow())
		ended <- err
	}()
	eventually(t, "the resume is queued", func() bool {
		return len(must(w.store.Items(t.Context(), store.ItemFilter{Kind: "cluster.spec", Prefix: asking.RunID + "@1"}))) == 1
	})
	must(w.store.Prune(t.Context(), store.Filter{ID: asking.RunID}))
	if err := <-ended; err == nil || !strings.Contains(err.Error(), "pruned") {
		t.Errorf("got %v", err)
	}
}
