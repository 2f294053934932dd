package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/runtime"
)

// home is Airlock's own folder. It is empty where the user has none.
type home string

func findHome() home {
	if dir := os.Getenv("AIRLOCK_HOME"); dir != "" {
		return home(dir)
	}
	if dir, err := os.UserHomeDir(); err == nil {
		return home(filepath.Join(dir, ".airlock"))
	}
	return ""
}

func (h home) path(name string) string {
	if h == "" {
		return ""
	}
	return filepath.Join(string(h), name)
}

// private lists the folders that no grant may reach.
func (h home) private() []string {
	if h == "" {
		return nil
	}
	return []string{string(h)}
}

func (h home) newRuntime(options runtime.Options, stderr io.Writer) (*runtime.Runtime, error) {
	return h.withCache(options, stderr, runtime.New)
}

// withCache goes on without the cache if that cannot be used, since it only saves time.
func (h home) withCache(options runtime.Options, stderr io.Writer, newRuntime func(runtime.Options) (*runtime.Runtime, error)) (*runtime.Runtime, error) {
	options.CacheDir = h.path("cache")
	r, err := newRuntime(options)
	if !errors.Is(err, runtime.ErrCache) {
		return r, err
	}
	display.Notice(stderr, "%v. Going on without it; AIRLOCK_HOME moves it.", err)
	options.CacheDir = ""
	return newRuntime(options)
}
