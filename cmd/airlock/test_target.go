package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/airlock/airlock/cmd/airlock/internal/catalog"
	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/cmd/airlock/internal/settings"
	"github.com/airlock/airlock/cmd/airlock/internal/testcase"
	"github.com/airlock/airlock/guests/build"
	"github.com/airlock/airlock/runtime/registry"
)

// splitArguments lets the target be left out before the name of a case.
func (f *testFlags) splitArguments(args []string) (target string, cases []string) {
	here := cmp.Or(f.dir, ".")
	if len(args) == 0 {
		return here, nil
	}
	if project, err := testcase.Open(here); err == nil {
		defer project.Close()
		if _, isCase := project.Find(args[0]); isCase && !hasCases(args[0]) {
			return here, args
		}
	}
	return args[0], args[1:]
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func hasCases(dir string) bool { return isFolder(filepath.Join(dir, testcase.Folder)) }

// projectOf returns the folder whose cases are run against the target.
func (f *testFlags) projectOf(target string) string {
	switch {
	case f.dir != "":
		return f.dir
	case isFolder(target):
		return target
	case hasCases(filepath.Dir(target)):
		return filepath.Dir(target)
	}
	return "."
}

// findAgent reads no settings: a case must go the same way on every machine, and reach none of the user's agents.
func (t *tester) findAgent(ctx context.Context, target string) (err error) {
	if registry.IsReference(target) {
		return errors.New("a test is offline: fetch the agent with 'airlock pull -o FILE', and name that file")
	}
	if t.catalog, err = catalog.New(settings.Settings{}, t.project.Path("."), t.options.MaxModule); err != nil {
		return err
	}
	if isFolder(target) {
		scratch, err := os.MkdirTemp("", "airlock-test-")
		if err != nil {
			return err
		}
		// The catalog keeps a module that was named by its path.
		defer func() { _ = os.RemoveAll(scratch) }()
		module := filepath.Join(scratch, "agent.wasm")
		if err := t.build(ctx, target, module); err != nil {
			return err
		}
		target = module
	}
	if t.found, err = t.catalog.Find(target); err != nil {
		return fmt.Errorf("%q is no folder, case or agent. The cases are %.500s, and the agents %s", target, strings.Join(t.project.Names(), ", "), t.catalog.Names())
	}
	if t.source, err = t.found.Source(); err != nil {
		return err
	}
	for _, warning := range t.found.Warnings() {
		t.warn(t.found, warning)
	}
	return nil
}

func (t *tester) build(ctx context.Context, dir, output string) error {
	project, err := build.Open(dir)
	if err != nil {
		return err
	}
	for _, warning := range project.Warnings {
		display.Notice(t.stderr, "%s: %s", project.Manifest.Name, warning)
	}
	module, err := project.Build(ctx)
	if err != nil {
		return err
	}
	return os.WriteFile(output, module, 0o600)
}

func (t *tester) warn(entry *catalog.Entry, warning string) {
	display.Notice(t.stderr, "%s: %s", entry.Name, warning)
}
