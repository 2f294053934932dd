package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/cmd/airlock/internal/settings"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/postgres"
	"github.com/airlock/airlock/runtime/store/sqlite"
)

// storeFlag is the value of --store, which every command takes.
var storeFlag string

func addStoreFlag(root *cobra.Command) {
	root.PersistentFlags().Func("store", "use the store at `URL`: postgres://..., or a SQLite file's path (also AIRLOCK_STORE)", func(url string) error {
		// An unset variable must not turn a command on one store into one on another.
		if storeFlag = strings.TrimSpace(url); storeFlag == "" {
			return errors.New("it is empty")
		}
		return nil
	})
}

// storeFlagAgain repeats --store for a suggested command, but never a password.
func storeFlagAgain() string {
	switch {
	case storeFlag == "":
		return ""
	case len(settings.PasswordsIn(storeFlag)) > 0:
		return " --store …"
	}
	return " --store " + display.ShellWord(storeFlag)
}

// givenStore is the store that comes before that of the settings, if there is one.
func givenStore() string { return cmp.Or(storeFlag, strings.TrimSpace(os.Getenv("AIRLOCK_STORE"))) }

// storeURL returns a server's URL or a file's path, and whether the user chose it.
func (e environment) storeURL() (url string, chosen bool, err error) {
	if url = givenStore(); url == "" {
		if url, err = e.settings.Store.Locate(string(e.home)); err != nil {
			return "", true, err
		}
	}
	return cmp.Or(url, e.home.path("store.db")), url != "", nil
}

func (e environment) openStore() (store.Store, error) { return e.openStoreWithin(context.Background()) }

func (e environment) openStoreWithin(ctx context.Context) (opened store.Store, err error) {
	quotas := e.settings.Store
	options := store.Options{JournalQuota: quotas.JournalQuota.Size, ArtifactQuota: quotas.ArtifactQuota.Size, MemoryQuota: quotas.MemoryQuota.Size}
	url, _, err := e.storeURL()
	switch {
	case err != nil:
	case url == "":
		err = errors.New("there is no home folder to keep runs in: set AIRLOCK_HOME")
	case settings.IsServer(url):
		opened, err = postgres.Open(ctx, url, options)
	default:
		opened, err = sqlite.Open(url, options)
	}
	if err != nil {
		return nil, err
	}
	return opened, nil
}

// private lists what no grant may reach: the home, and a store's files wherever they lie.
func (e environment) private() []string {
	paths := e.home.private()
	path, chosen, err := e.storeURL()
	if err != nil || !chosen || settings.IsServer(path) {
		return paths
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	for _, suffix := range []string{"", "-wal", "-shm", "-locks"} {
		paths = append(paths, absolute(path)+suffix)
	}
	return paths
}

// storePasswords returns those of every store that is named, in use or not.
func (e environment) storePasswords() (passwords []string) {
	configured, _ := e.settings.Store.Locate("")
	for _, url := range []string{storeFlag, os.Getenv("AIRLOCK_STORE"), configured} {
		passwords = append(passwords, settings.PasswordsIn(url)...)
	}
	return append(passwords, os.Getenv("PGPASSWORD"), os.Getenv("PGSSLPASSWORD"))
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

// storeEnvironment is for commands that add nothing, and so need the settings only to find the store.
func storeEnvironment() (e environment, err error) {
	if e.home = findHome(); givenStore() == "" {
		e.settings, _, err = settings.Load(string(e.home), "")
	}
	return e, err
}

func openHomeStore() (store.Store, error) {
	e, err := storeEnvironment()
	if err != nil {
		return nil, err
	}
	return e.openStore()
}
