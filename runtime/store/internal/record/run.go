// Package record is what the stores share of the journal: how entries are
// encoded and read, in what order they may come, and what the quotas refuse.
package record

import (
	"errors"
	"fmt"
	"time"

	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store/internal/pack"
)

// Damage is a sign of damage that a store found, where its database saw none.
type Damage string

func (d Damage) Error() string { return string(d) }

// ErrMissing says that an entry which must be there is not.
const ErrMissing = Damage("an entry is missing")

// IsDamage reports whether err says that something is not as it was written.
func IsDamage(err error) bool {
	_, damaged := errors.AsType[Damage](err)
	return damaged || errors.Is(err, pack.ErrCorrupt)
}

// NoRun is the error for a run that is not there.
func NoRun(run string) error { return fmt.Errorf("%w: %.80q", journal.ErrNotFound, run) }

// NoHandoff is the error for a task that has no hand-off sheet.
func NoHandoff(task string) error {
	return fmt.Errorf("%w: none of the task %.80q left a hand-off sheet", journal.ErrNotFound, task)
}

// Standing is what decides who may begin a record of a run that exists.
type Standing struct {
	Tenant   string
	Attempts int
	// Elsewhere says that another holder is running it.
	Elsewhere bool
}

// Admit returns the reason that start may not begin, if there is one.
func (s Standing) Admit(start journal.Start) error {
	switch {
	case start.Tenant != "" && start.Tenant != s.Tenant:
		return fmt.Errorf("the run %q belongs to another tenant", start.Run)
	case start.Path != lineage.Root:
		return nil
	case s.Elsewhere:
		return fmt.Errorf("%w: another process is running %s. Wait for it to end, or stop it", journal.ErrRunning, start.Run)
	case start.Attempt > 0 && start.Attempt < s.Attempts:
		return journal.ErrSuperseded
	}
	return nil
}

// ReasonOf returns why a run failed, or "".
func ReasonOf(ending journal.Ending) string {
	if failure := ending.Result.Failure; failure != nil {
		return string(failure.Reason)
	}
	return ""
}

// Disown calls release, which marks a run as interrupted, for a root whose ending
// was lost. The same fault may stop that too, so it tries on until the store closes.
func Disown(closed <-chan struct{}, release func() error) {
	if release() == nil {
		return
	}
	go func() {
		for again := time.Tick(time.Second); ; {
			select {
			case <-closed:
				return
			case <-again:
				if release() == nil {
					return
				}
			}
		}
	}()
}
