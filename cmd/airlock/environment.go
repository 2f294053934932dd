package main

import (
	"cmp"
	"io"

	"github.com/airlock/airlock/cmd/airlock/internal/catalog"
	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/cmd/airlock/internal/settings"
	"github.com/airlock/airlock/runtime/registry"
)

// An environment is what every command starts from.
type environment struct {
	home      home
	workspace string
	settings  settings.Settings
	catalog   *catalog.Catalog
	puller    puller
	notices   io.Writer
}

func readEnvironment(dir string, maxModule int64, stderr io.Writer) (environment, error) {
	return environmentOf(cmp.Or(dir, "."), maxModule, stderr)
}

// environmentOf has only what is the user's own if workspace is empty.
func environmentOf(workspace string, maxModule int64, stderr io.Writer) (e environment, err error) {
	e.home, e.workspace, e.notices = findHome(), workspace, stderr
	var untrusted string
	if e.settings, untrusted, err = settings.Load(string(e.home), e.workspace); err != nil {
		return e, err
	}
	if untrusted != "" {
		display.Notice(stderr, "%s is not trusted, or has changed since, so it takes no effect. Read it, then run 'airlock trust' in that workspace.", untrusted)
	}
	e.puller = puller{home: e.home, client: registry.Client{MaxModule: maxModule}, stderr: stderr}
	if e.catalog, err = catalog.New(e.settings, e.workspace, maxModule); err == nil {
		e.catalog.Pull = e.puller.useTrusted
	}
	return e, err
}
