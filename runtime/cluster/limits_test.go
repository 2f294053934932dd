package cluster_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/airlock/airlock/host/openai"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/cluster"
)

func TestAnInstanceIsGivenUpInAnOutage(t *testing.T) {
	w := newWorld(t)
	w.options.Heartbeat = 2 * time.Second
	hasty := w.node(runtime.Options{Model: must(openai.New(openai.Options{Model: "gpt-4", BaseURL: w.model.URL}))})
	hasty.LowerOutage(time.Second)
	ctx, stop := context.WithCancel(t.Context())
	var working sync.WaitGroup
	working.Go(func() { _ = hasty.Work(ctx, cluster.WorkOptions{Grace: time.Millisecond}) })
	caller := w.node(runtime.Options{})
	ended := caller.start(t.Context(), allow(), chat("hold"))
	call := <-w.held
	eventually(t, "the worker gives its instance up", func() bool {
		w.sql(`BEGIN; LOCK TABLE claims; SELECT pg_sleep(1.3); COMMIT`)
		select {
		case <-call.closed:
			return true
		default:
			return false
		}
	})
	stop()
	working.Wait()
	w.worker(cluster.WorkOptions{})
	w.finished(caller, ended)
}
