package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/sqlite"
)

func (e environment) openStore() (store.Store, error) {
	if e.home == "" {
		return nil, errors.New("there is no home folder to keep runs in: set AIRLOCK_HOME")
	}
	quotas := e.settings.Store
	s, err := sqlite.Open(e.home.path("store.db"), store.Options{
		JournalQuota: quotas.JournalQuota.Size, ArtifactQuota: quotas.ArtifactQuota.Size, MemoryQuota: quotas.MemoryQuota.Size,
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// findRun returns the id that the user means by an id, the start of just one, or "last".
func findRun(ctx context.Context, s store.Store, given string) (string, error) {
	const shown = 5
	filter := store.Filter{Prefix: given, Limit: shown}
	switch given {
	case "":
		return "", errors.New("name a run: 'airlock runs' lists them")
	case "last":
		filter = store.Filter{Limit: 1}
	default:
		if run, err := s.Run(ctx, given); !errors.Is(err, journal.ErrNotFound) {
			return run.ID, err
		}
	}
	runs, err := s.Runs(ctx, filter)
	switch {
	case err != nil:
		return "", err
	case len(runs) == 1:
		return runs[0].ID, nil
	case len(runs) == 0 && given == "last":
		return "", errors.New("no run has been recorded yet")
	case len(runs) == 0:
		return "", fmt.Errorf("there is no run %.80q: 'airlock runs' lists them", given)
	}
	var ids []string
	for _, run := range runs {
		ids = append(ids, run.ID)
	}
	return "", fmt.Errorf("%q is the start of several runs, such as %s: give more of the id", given, strings.Join(ids, ", "))
}

// openHomeStore is for commands that add nothing, and so need no settings.
func openHomeStore() (store.Store, error) { return environment{home: findHome()}.openStore() }
