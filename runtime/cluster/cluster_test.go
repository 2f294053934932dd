package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/cluster"
	"github.com/airlock/airlock/runtime/feed"
	"github.com/airlock/airlock/runtime/internal/guesttest"
)

func TestOneSlotServesADeepTree(t *testing.T) {
	w := newWorld(t)
	read := host.Func("read", "", func(context.Context, struct{}) (host.Output, error) {
		return host.Output{Sources: []host.Source{{Name: "notes", Line: 3, Text: "far away"}}}, nil
	})
	w.worker(cluster.WorkOptions{Slots: 1}, read)
	caller := w.node(runtime.Options{})
	branch := func(name string) abi.Task {
		return task(delegate(task(chat(name+" secret"), useTool("read")), task(delegate(task(chat(name))))))
	}
	cite := `{"op":"finish","result":{"conclusion":"secret","evidence":[{"source":"notes","quote":"far away"}]}}`
	result := w.finished(caller, caller.start(t.Context(), allow("Agent", "read"), delegate(branch("left"), branch("right")), cite))
	if u := result.Usage; !result.Evidence[0].Verified || u.Children != 8 || u.ToolCalls != 2 || u.TotalTokens != 4*tokensPerCall {
		t.Errorf("got %+v", result)
	}

	t.Run("its events are in the store, in order", func(t *testing.T) {
		published, over, open, ended := feed.New(w.store, nil), make(chan struct{}), map[string]bool{}, 0
		defer func() { _ = published.Close() }()
		close(over)
		for entry, err := range published.FollowUntil(t.Context(), result.RunID, 0, over) {
			event := must(entry, err).Event
			if parent, _, isChild := cutLast(event.Path); isChild && !open[parent] || open[event.Path] == (event.Kind == runtime.Started) {
				t.Errorf("out of order: %+v", event)
			}
			if open[event.Path] = event.Kind != runtime.Finished; !open[event.Path] {
				ended++
			}
		}
		if ended != 9 {
			t.Errorf("%d instances ended", ended)
		}
	})
	w.wantOnlyRootsReports(1)
	t.Run("Temporal's history has only ids", func(t *testing.T) {
		for _, key := range []string{"/0", "0/0.1", "0.1/0.1.1"} {
			events := w.temporal().GetWorkflowHistory(t.Context(), w.workflowID(result.RunID, key), "", true, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
			var history strings.Builder
			for events.HasNext() {
				fmt.Fprint(&history, must(events.Next()))
			}
			if text := history.String(); strings.Contains(text, "secret") || strings.Contains(text, "puppet") || !strings.Contains(text, result.RunID) {
				t.Errorf("the history of %s is %s", key, text)
			}
		}
	})
}

func cutLast(path string) (parent, last string, found bool) {
	dot := strings.LastIndexByte(path, '.')
	return path[:max(dot, 0)], path[dot+1:], dot >= 0
}

func (w *world) temporal() client.Client {
	temporal := must(client.Dial(client.Options{HostPort: w.options.Address, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))}))
	w.t.Cleanup(temporal.Close)
	return temporal
}

func (w *world) workflowID(run, key string) string { return w.options.Queue + "/" + run + "@0/" + key }

func TestAWorkerFetchesAModuleByItsDigest(t *testing.T) {
	w := newWorld(t)
	w.worker(cluster.WorkOptions{})
	caller := w.node(runtime.Options{})
	agent := must(caller.Load(t.Context(), guesttest.Module(t, "modules/finish")))
	w.finished(caller, func() (abi.Result, error) {
		return caller.Run(t.Context(), agent, abi.Brief{Goal: "End."}, runtime.RunOptions{})
	})

	if _, err := caller.Run(t.Context(), agent, abi.Brief{Goal: "End."}, allow("Teleport")); err == nil || !strings.Contains(err.Error(), "names no tool") {
		t.Errorf("a grant that the worker has no tool for gives %v", err)
	}
}

func TestQuestionsAndApprovalsReachTheCaller(t *testing.T) {
	w := newWorld(t)
	says := func(name string) host.Tool {
		return host.Func(name, "", func(context.Context, struct{}) (string, error) { return name, nil })
	}
	w.worker(cluster.WorkOptions{Slots: 1}, says("pay"), says("burn"))
	caller := w.node(runtime.Options{Approve: func(_ context.Context, a runtime.Approval) bool { return a.Tool == "pay" && a.Path == "0.2" }})
	options := runtime.RunOptions{Allow: []string{"Agent"}, Ask: []string{"pay", "burn"}, Answer: func(_ context.Context, asking abi.Result) ([]string, error) {
		return []string{asking.Questions[0] + " Red."}, nil
	}}
	result := w.finished(caller, caller.start(t.Context(), options,
		delegate(task(chat("before"), askColour), task(useTool("pay"), useTool("burn")), task(askColour)),
		askColour, `{"op":"answer","handle":1,"answers":["Blue."]}`, wait))

	children := reply[[]abi.Result](t, result, 0)
	if _, refusal := guesttest.Reply[any](t, children[1], 1); children[0].Status != abi.NeedsInput || reply[abi.ToolReply](t, children[1], 0).Text != "pay" || refusal == nil {
		t.Errorf("the children gave %+v", children)
	}
	own, childs := reply[[]string](t, result, 1), reply[[]string](t, reply[abi.WaitReply](t, result, 3).Result, 1)
	if own[0] != "Which colour? Red." || childs[0] != "Blue." {
		t.Errorf("the root heard %q, and its child %q", own, childs)
	}
	records := must(w.store.Records(t.Context(), result.RunID))
	for _, record := range records {
		if record.Start.Path == "0.3" && record.Ending.Result.Status != abi.NeedsInput {
			t.Errorf("a child that was never answered ended as %+v", record.Ending.Result)
		}
	}
}

func TestARunThatNeedsInputIsResumed(t *testing.T) {
	w := newWorld(t)
	w.worker(cluster.WorkOptions{})
	caller, options := w.node(runtime.Options{}), allow("Agent")
	asking := must(caller.start(t.Context(), options, delegate(task(chat("once"))), askColour, delegate(task(chat("later"))))())
	if asking.Status != abi.NeedsInput {
		t.Fatalf("got %+v", asking)
	}
	options.Answer = func(context.Context, abi.Result) ([]string, error) { return []string{"Red."}, nil }
	result := w.finished(caller, func() (abi.Result, error) { return caller.Resume(t.Context(), asking.RunID, options) })
	if w.wantSeen(1, "once", "later"); result.Usage.TotalTokens != 2*tokensPerCall || result.Usage.Children != 2 {
		t.Errorf("the bill is %+v", result.Usage)
	}
}

func TestACancelOrADeadlineReachesEveryWorker(t *testing.T) {
	w := newWorld(t)
	w.worker(cluster.WorkOptions{Slots: 1})
	w.worker(cluster.WorkOptions{Slots: 1})
	caller := w.node(runtime.Options{})
	for name, reason := range map[string]abi.Reason{"cancel": abi.Cancelled, "Temporal": abi.Cancelled, "deadline": abi.DeadlineExceeded} {
		ctx, cancel := context.WithCancelCause(t.Context())
		options := runtime.RunOptions{Allow: []string{"Agent"}, ID: runtime.NewRunID()}
		// The third has no slot, so it is still in Temporal's queue.
		ended := caller.start(ctx, options, delegate(task(delegate(task(chat("hold 1"+name)), task(chat("hold 2"+name)), task(chat("hold 3"+name))))))
		calls := []heldCall{<-w.held, <-w.held}
		switch name {
		case "cancel":
			cancel(nil)
		case "deadline":
			cancel(context.DeadlineExceeded)
		default:
			if err := w.temporal().CancelWorkflow(ctx, w.workflowID(options.ID, "/0"), ""); err != nil {
				t.Fatal(err)
			}
		}
		result := must(ended())
		cancel(nil)
		wantFailure(t, result, reason, "")
		w.wantTidy(caller, result)
		for len(w.held) > 0 {
			calls = append(calls, <-w.held)
		}
		for _, call := range calls {
			<-call.closed
		}
		for _, record := range must(w.store.Records(t.Context(), result.RunID)) {
			wantFailure(t, record.Ending.Result, reason, "")
		}
	}
	late := must(caller.start(t.Context(), runtime.RunOptions{Allow: []string{"Agent"}, Limits: abi.Limits{Timeout: time.Second}}, delegate(task("spin")))())
	wantFailure(t, late, abi.DeadlineExceeded, "")
}

func TestARunGoesOnlyToWorkersWithItsWorkspace(t *testing.T) {
	w := newWorld(t)
	w.options.Patience = 3 * time.Second
	caller, options := w.node(runtime.Options{}), runtime.RunOptions{Allow: []string{"Agent", "where"}, Workspace: "docs"}
	where := func(name string) host.Tool {
		return host.Func("where", "", func(context.Context, struct{}) (string, error) { return name, nil })
	}
	w.worker(cluster.WorkOptions{Workspaces: []string{"code"}}, where("other"))
	if _, err := caller.start(t.Context(), options)(); !errors.Is(err, cluster.ErrNoWorker) || !strings.Contains(err.Error(), `"docs"`) {
		t.Errorf("with no worker for the workspace, the error is %v", err)
	}

	holder := w.worker(cluster.WorkOptions{Workspaces: []string{"code", "docs"}}, where("holder"))
	result := w.finished(caller, caller.start(t.Context(), options, delegate(slices.Repeat([]abi.Task{task(useTool("where"))}, 6)...)))
	for _, child := range reply[[]abi.Result](t, result, 0) {
		if got := reply[abi.ToolReply](t, child, 0).Text; got != "holder" {
			t.Errorf("a child ran on %q", got)
		}
	}

	ended := caller.start(t.Context(), options, delegate(task(chat("hold"))))
	<-w.held
	holder.stop()
	lost := must(ended())
	wantFailure(t, lost, abi.Cancelled, `the workspace "docs"`)
	w.wantTidy(caller, lost)
}

func TestConnectNamesWhatIsWrong(t *testing.T) {
	if _, err := cluster.Connect(t.Context(), cluster.Options{}); err == nil || !strings.Contains(err.Error(), "address") {
		t.Errorf("with no options: %v", err)
	}
	w := newWorld(t)
	w.worker(cluster.WorkOptions{})
	w.options.Namespace = "absent"
	if _, err := w.node(runtime.Options{}).start(t.Context(), allow())(); err == nil || !strings.Contains(err.Error(), "absent") {
		t.Errorf("with a namespace that does not exist: %v", err)
	}
}
