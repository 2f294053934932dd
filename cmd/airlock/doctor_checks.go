package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/cmd/airlock/internal/settings"
	"github.com/airlock/airlock/guests/build"
	"github.com/airlock/airlock/host/shell"
	"github.com/airlock/airlock/host/workspace"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/postgres"
	"github.com/airlock/airlock/runtime/store/sqlite"
)

// A subject is the name of a check.
type subject string

func (s subject) healthy(format string, args ...any) display.Check {
	return display.Check{Name: string(s), Status: display.Healthy, Detail: fmt.Sprintf(format, args...)}
}

func (s subject) is(status display.Health, cause any, next string) display.Check {
	return display.Check{Name: string(s), Status: status, Detail: fmt.Sprint(cause), Next: next}
}

// checkSettings comes first, and reads the environment for the others.
func (d *doctor) checkSettings(context.Context) display.Check {
	const these = subject("settings")
	var err error
	if d.environment, err = readEnvironment(d.dir, runtime.Defaults().MaxModule, io.Discard); err != nil {
		d.catalog = nil
		return these.is(display.Faulty, err, "Mend that: no agent runs until then.")
	}
	if _, err := os.ReadDir(d.workspace); err != nil {
		return these.is(display.Faulty, err, "Give --dir a folder that you can read.")
	}
	if _, untrusted, _ := settings.Load(string(d.home), d.workspace); untrusted != "" {
		return these.is(display.Missing, untrusted+" is not trusted, so it takes no effect", "Read it, then run 'airlock trust' in that workspace.")
	}
	var inUse []string
	path := d.home.path(settings.FileName)
	if _, err := os.Stat(path); err == nil {
		inUse = append(inUse, path)
	}
	if local, err := settings.OpenWorkspace(string(d.home), d.workspace); err == nil {
		inUse = append(inUse, local.Path)
	}
	if len(inUse) == 0 {
		return these.healthy("the defaults, as there is no %s", cmp.Or(path, "home folder"))
	}
	return these.healthy("%s", strings.Join(inUse, " and "))
}

func (d *doctor) checkStore(ctx context.Context) display.Check {
	const this = subject("store")
	url, _, _ := d.storeURL()
	s, err := d.openStoreWithin(ctx)
	if err == nil {
		_, err = s.Runs(ctx, store.Filter{Limit: 1})
		err = errors.Join(err, s.Close())
	}
	switch server := settings.IsServer(url); {
	case err != nil && server:
		return this.is(display.Faulty, err, "Check the store's URL and that its server is up, or run with --no-store.")
	case err != nil:
		return this.is(display.Faulty, err, "Set AIRLOCK_HOME to a private folder on a local disk, or run with --no-store.")
	case server:
		return this.healthy("%s, format %d", s, postgres.Format())
	}
	return this.healthy("%s, format %d", url, sqlite.Format())
}

func (d *doctor) checkCache(context.Context) display.Check {
	const this, next = subject("cache"), "Until AIRLOCK_HOME names a folder that only you can write to, each run compiles its agent anew."
	dir := d.home.path("cache")
	if dir == "" {
		return this.is(display.Missing, "there is no home folder", next)
	}
	airlock, err := runtime.New(runtime.Options{CacheDir: dir})
	if err != nil {
		return this.is(display.Missing, err, next)
	}
	airlock.Close()
	trial, err := os.MkdirTemp(dir, ".trial-")
	if err != nil {
		return this.is(display.Missing, err, next)
	}
	_ = os.Remove(trial)
	return this.healthy("%s", dir)
}

func (d *doctor) checkBubblewrap(ctx context.Context) display.Check {
	const this = subject("bubblewrap")
	switch err := d.tryShell(ctx); {
	case err == nil:
		return this.healthy("an empty script ran in the sandbox")
	case d.settings.Shell.Bubblewrap != "":
		return this.is(display.Faulty, err, "Mend or remove shell.bubblewrap in the settings.")
	default:
		return this.is(display.Missing, err, "Only the tool Bash needs it.")
	}
}

// tryShell works in an empty folder, since the current one may hold anything.
func (d *doctor) tryShell(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "airlock-doctor-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	files, err := workspace.Open(dir, workspace.Options{})
	if err != nil {
		return err
	}
	defer func() { _ = files.Close() }()
	tool, err := shell.New(files, shell.Options{Bubblewrap: d.settings.Shell.Bubblewrap})
	if err != nil {
		return err
	}
	return errors.Join(tool.Available(ctx), tool.Close())
}

// checkToolchains leaves the current folder for good: a project's files can make a toolchain fetch or run another.
func (d *doctor) checkToolchains(ctx context.Context) (checks []display.Check) {
	if err := os.Chdir(string(os.PathSeparator)); err != nil {
		return []display.Check{subject("toolchains").is(display.Missing, err, "'airlock build' says what it lacks.")}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, d.timeout, errors.New("no answer in time: raise --timeout"))
	defer cancel()
	for _, toolchain := range build.Toolchains(ctx) {
		if this := subject(toolchain.Language); toolchain.Present {
			checks = append(checks, this.healthy("%s", toolchain.Version))
		} else {
			checks = append(checks, this.is(display.Missing, "building such agents needs "+toolchain.Missing, toolchain.Install))
		}
	}
	return checks
}
