package main

import (
	"fmt"
	"io"
	"log/slog"
	"maps"
	"strings"

	"github.com/spf13/pflag"

	"github.com/airlock/airlock/runtime"
)

// serviceFlags are those of the commands that go on serving: serve, worker and mcp.
type serviceFlags struct {
	model      modelFlags
	options    runtime.Options
	workspaces []string
	shell      shellFlags

	logFormat, logLevel string
	// ofWorker leaves out the limits, which come with each run.
	ofWorker bool
	// leavesWork says that workers call the models.
	leavesWork bool
}

func (f *serviceFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.workspaces, "workspace", nil, "let runs name a folder as their workspace, given as `NAME=PATH`")
	f.shell.register(flags)
	f.registerRuntime(flags)
}

// registerRuntime is for a command that takes its workspace and mounts as run does.
func (f *serviceFlags) registerRuntime(flags *pflag.FlagSet) {
	flags.SortFlags = false
	flags.StringVar(&f.logFormat, "log-format", "text", "write the log to standard error as `text` or json")
	flags.StringVar(&f.logLevel, "log-level", "info", "log from this `LEVEL` up: debug, info, warn or error")
	f.model.register(flags)
	if !f.ofWorker {
		registerLimits(flags, &f.options.Limits)
	}
	registerBounds(flags, &f.options)
}

func (f *serviceFlags) newLogger(w io.Writer) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(f.logLevel)) != nil {
		return nil, fmt.Errorf("--log-level %q is not debug, info, warn or error", f.logLevel)
	}
	switch options := (&slog.HandlerOptions{Level: level}); strings.ToLower(f.logFormat) {
	case "text":
		return slog.New(slog.NewTextHandler(w, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(w, options)), nil
	}
	return nil, fmt.Errorf("--log-format %q is not text or json", f.logFormat)
}

// workspaceDirs lets a flag overrule the settings' folder of the same name.
func (f *serviceFlags) workspaceDirs(listed map[string]string) (map[string]string, error) {
	given := map[string]string{}
	for _, pair := range f.workspaces {
		name, dir, _ := strings.Cut(pair, "=")
		if name == "" || dir == "" {
			return nil, fmt.Errorf("--workspace %q is not of the form NAME=PATH", pair)
		} else if given[name] != "" {
			return nil, fmt.Errorf("--workspace names %q twice", name)
		}
		given[name] = dir
	}
	dirs := map[string]string{}
	maps.Copy(dirs, listed)
	maps.Copy(dirs, given)
	return dirs, nil
}
