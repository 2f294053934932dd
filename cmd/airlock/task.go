package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/runtime/journal"
)

// keepRun opens the store. Without a place for one the run goes on, but a store
// that is there or was chosen, and has a fault, stops it.
func (s *session) keepRun() (err error) {
	if s.noStore || s.dryRun && s.task == "" {
		return nil
	}
	s.store, err = s.openStore()
	_, chosen, _ := s.storeURL()
	switch {
	case err == nil:
		s.closers = append(s.closers, s.store.Close)
	case s.task == "" && !chosen && (s.home == "" || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) || errors.Is(err, syscall.ENOTDIR)):
		display.Notice(s.stderr, "%v. This run is not recorded; AIRLOCK_HOME moves the store.", err)
	default:
		return fmt.Errorf("%w (--no-store runs without it)", err)
	}
	return nil
}

// takeOver starts a brief from the task's last hand-off sheet, and that run's artifacts.
func (s *session) takeOver(ctx context.Context, brief *abi.Brief) error {
	if s.task == "" || s.fresh || brief.Handoff != nil {
		return nil
	}
	run, last, err := s.store.LastHandoff(ctx, "", s.task)
	if errors.Is(err, journal.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	display.Notice(s.stderr, "starting from the hand-off sheet of run %s (--fresh leaves it out).", run)
	brief.Handoff, brief.Goal = last.Handoff, cmp.Or(brief.Goal, last.Handoff.Goal)
	for _, artifact := range last.Artifacts {
		brief.Resources = append(brief.Resources, abi.Resource{Name: artifact.Name, Artifact: true, Content: artifact.Content})
	}
	return nil
}
