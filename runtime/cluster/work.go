package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime"
)

// WorkOptions say how much a worker takes on. Every field may be left at zero.
type WorkOptions struct {
	// Slots is how many instances work at once. Those that wait for a child or a person do not count. The default is 64.
	Slots int
	// Runs is how many roots are here at once, at work or not. The default is 256.
	Runs int
	// Workspaces are the names that the runtime's tools serve.
	Workspaces []string
	// Grace is how long a worker that stops waits for calls that are under way. The default is 30 seconds.
	Grace time.Duration
	// Ready is called once the worker takes work.
	Ready func()
}

const (
	defaultSlots, defaultRuns, defaultGrace = 64, 256, 30 * time.Second

	// runRoom is what the pool must have free for a worker to take another root.
	runRoom = 32 << 20
	// maxEndings is far above any tree's depth times its width, as an ending waits for its children's.
	maxEndings = 100_000
	// hangUp lets Temporal see a worker's polls end. An instance that went to one of them would wait for a heartbeat.
	hangUp = 200 * time.Millisecond
)

// A shift is one call of Work.
type shift struct {
	*Runtime
	slots   *slots
	modules *modules
	// leaving ends when the worker is to stop, and overdue when its grace has passed too.
	leaving, overdue context.Context
}

// Work runs instances in this process until ctx ends or the runtime is closed. It then hands
// them over to other workers, each as soon as its model call or change is recorded.
func (r *Runtime) Work(ctx context.Context, options WorkOptions) error {
	if min(options.Slots, options.Runs, int(options.Grace)) < 0 {
		return errors.New("a worker's slots, runs and grace cannot be negative")
	}
	for _, name := range options.Workspaces {
		if !host.ValidName(name) {
			return fmt.Errorf("a workspace cannot be named %.80q", name)
		}
	}
	r.working.RLock()
	defer r.working.RUnlock()
	if r.closing.Err() != nil {
		return runtime.ErrClosed
	}
	c, grace, enough := r.cluster, cmp.Or(options.Grace, defaultGrace), min(r.Room(), runRoom)
	s := &shift{Runtime: r, modules: &modules{runtime: r, byDigest: map[string]*module{}}, slots: &slots{
		size: cmp.Or(options.Slots, defaultSlots), maxRuns: cmp.Or(options.Runs, defaultRuns), roomForRun: func() bool { return r.Room() >= enough },
	}}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(r.closing, stop)()
	var leave, cut context.CancelFunc
	s.leaving, leave = context.WithCancel(context.Background())
	s.overdue, cut = context.WithCancel(context.Background())
	defer cut()
	defer leave()

	// A worker that Temporal has turned away for good must not go on saying that it is there.
	turnedAway, turnAway := context.WithCancelCause(context.Background())
	defer turnAway(nil)
	context.AfterFunc(turnedAway, stop)
	pollers, err := s.poll(options.Workspaces, grace, func(err error) { turnAway(fmt.Errorf("ask Temporal for work: %w", err)) })
	renew := c.roster.join(options.Workspaces)
	if err == nil {
		err = renew(ctx, c.options.Patience)
	}
	if err == nil && options.Ready != nil {
		options.Ready()
	}
	for err == nil && ctx.Err() == nil {
		pause(ctx, c.options.Patience/3)
		if fault := renew(ctx, c.options.Patience); fault != nil && ctx.Err() == nil {
			c.options.Logger.Warn("the store does not answer", "error", fault)
		}
		// The pool has no wake-up of its own.
		s.slots.update(func() {})
	}

	defer time.AfterFunc(hangUp, leave).Stop()
	defer time.AfterFunc(hangUp+grace, cut).Stop()
	var stopping sync.WaitGroup
	for _, poller := range pollers {
		stopping.Go(poller.Stop)
	}
	stopping.Wait()
	s.modules.close()
	return cmp.Or(err, context.Cause(turnedAway))
}

// poll returns the pollers that it has started, even with an error.
func (s *shift) poll(workspaces []string, grace time.Duration, fatal func(error)) (started []worker.Worker, _ error) {
	c := s.cluster
	common := worker.Options{WorkerStopTimeout: grace + c.options.Heartbeat, MaxHeartbeatThrottleInterval: c.options.Heartbeat / 3, OnFatalError: fatal}

	options := common
	options.MaxConcurrentActivityExecutionSize, options.DisableEagerActivities, options.MaxConcurrentWorkflowTaskPollers = maxEndings, true, 4
	// A history is a few events, so there is no gain in waiting for the worker that has seen it.
	options.StickyScheduleToStartTimeout = time.Second
	supervisor := worker.New(c.temporal, c.options.Queue, options)
	supervisor.RegisterWorkflowWithOptions(superviseInstance, workflow.RegisterOptions{Name: instanceWorkflow})
	supervisor.RegisterActivityWithOptions(s.end, activity.RegisterOptions{Name: endActivity})
	pollers := []worker.Worker{supervisor}

	for _, workspace := range append([]string{""}, workspaces...) {
		for _, roots := range []bool{false, true} {
			unused, err := worker.NewFixedSizeSlotSupplier(1)
			if err != nil {
				return nil, err
			}
			options := common
			options.DisableWorkflowWorker = true
			options.Tuner, err = worker.NewCompositeTuner(worker.CompositeTunerOptions{
				ActivitySlotSupplier: &supplier{slots: s.slots, roots: roots},
				WorkflowSlotSupplier: unused, LocalActivitySlotSupplier: unused, NexusSlotSupplier: unused, SessionActivitySlotSupplier: unused,
			})
			if err != nil {
				return nil, err
			}
			poller := worker.New(c.temporal, c.queueFor(workspace, roots), options)
			poller.RegisterActivityWithOptions(s.run, activity.RegisterOptions{Name: runActivity})
			pollers = append(pollers, poller)
		}
	}
	for i, poller := range pollers {
		if err := poller.Start(); err != nil {
			return pollers[:i], fmt.Errorf("ask Temporal for work: %w", err)
		}
	}
	return pollers, nil
}
