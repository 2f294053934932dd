package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/airlock/airlock/cmd/airlock/internal/catalog"
	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/feed"
)

// workersFlags say how an instance runs, which under --temporal is for its worker to say.
var workersFlags = []string{
	"mount", "env", "model", "base-url", "require-model", "strict-tokens", "prices",
	"pool", "stack", "max-brief", "max-request", "max-result", "max-artifacts",
}

// checkPlace refuses the flags that would have no effect where the run takes place.
func (f *runFlags) checkPlace() error {
	switch {
	case f.temporal == "" && f.grants.workspace != "":
		return errors.New("--workspace names a workspace of a cluster's: give --temporal too, or a folder to --dir")
	case f.temporal == "":
		return nil
	case f.grants.dir != "":
		return errors.New("workers cannot see --dir: start them with --workspace NAME=PATH, and give --workspace NAME here")
	}
	for _, name := range slices.Concat(workersFlags, []string{"propose", "patch", "dry-run", "no-store"}) {
		if !f.flags.Changed(name) {
			continue
		}
		if slices.Contains(workersFlags, name) {
			return fmt.Errorf("with --temporal, give --%s to 'airlock worker' instead", name)
		}
		return fmt.Errorf("--%s does not go with --temporal", name)
	}
	return nil
}

// prepareRemote is prepare for a run on workers, whose models and tools it uses.
func (s *session) prepareRemote(ctx context.Context) (_ *catalog.Loader, allowed runtime.RunOptions, err error) {
	if err := s.joinCluster(ctx, s.temporal, nil); err != nil {
		return nil, allowed, err
	}
	if allowed, err = s.allowed(s.choice, s.grants); err != nil {
		return nil, allowed, err
	}
	s.noteUnasked(s.choice, s.grants)
	if s.runID == "" {
		s.runID = runtime.NewRunID()
	}
	allowed.ID, allowed.Task, allowed.Workspace, allowed.Answer = s.runID, s.task, s.grants.workspace, s.answer
	allowed.Note = s.noteOf(s.found, s.flags, false)
	loader, err := s.startRuntime(s.chosen)
	return loader, allowed, err
}

// follow shows what the workers publish of the run, until the session closes.
func (s *session) follow(show func(runtime.Event)) {
	published, over, done := feed.New(s.store, nil), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		inOrder := wellNested(show)
		for entry, err := range published.FollowUntil(context.Background(), s.runID, 0, over) {
			if err != nil {
				s.progress.Pause(func() { display.Notice(s.stderr, "progress stops here, and the run goes on: %v", err) })
			} else if entry.Event.Attempt >= s.attempt {
				inOrder(entry.Event)
			}
		}
	}()
	s.closers = append(s.closers, func() error {
		close(over)
		<-done
		return published.Close()
	})
}

// wellNested mends the order of events after a lost worker, when an instance starts twice or an event is missing.
func wellNested(show func(runtime.Event)) func(runtime.Event) {
	open := map[string]bool{"": true}
	return func(event runtime.Event) {
		parent := lineage.Parent(event.Path)
		if starts := event.Kind == runtime.Started; starts == open[event.Path] || !open[parent] {
			return
		}
		if open[event.Path] = true; event.Kind == runtime.Finished {
			delete(open, event.Path)
		}
		show(event)
	}
}
