package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/cmd/airlock/internal/catalog"
	"github.com/airlock/airlock/cmd/airlock/internal/settings"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/host/offline"
	"github.com/airlock/airlock/host/shell"
	"github.com/airlock/airlock/host/workspace"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
)

// A service is what a long-lived command needs to run agents. The command opens
// it, adjusts its options, starts it, and closes it at the end.
type service struct {
	outfit
	flags  *serviceFlags
	logger *slog.Logger
	// workspaces holds their names, in order.
	workspaces []string
	memory     *memory.Memory
	// loader has the operator's agents. It is behind options.Resolver, and works after start.
	loader  *catalog.Loader
	options runtime.Options
	// These two choose the default model as for run, where only one agent is served.
	listedModel, askedModel string
}

// open reads only the user's own settings, and no agents of the current folder.
// grants returns all that a run may ever be given: no other server or plugin is started.
func (f *serviceFlags) open(ctx context.Context, stderr io.Writer, grants func(settings.Settings) []string) (*service, error) {
	s, err := f.newService("", stderr)
	if err != nil {
		return nil, err
	}
	dirs, err := f.workspaceDirs(s.settings.Workspaces)
	if err == nil {
		err = s.equip(ctx, dirs, grants(s.settings))
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// everyGrant names every tool there is, and all the servers and plugins of the settings.
func everyGrant(s settings.Settings) []string {
	grants := slices.AppendSeq([]string{"*"}, maps.Keys(s.Plugins))
	for name := range s.MCP {
		grants = append(grants, "mcp__"+name)
	}
	return grants
}

// newService also takes the agents and the trusted settings of dir, unless that is empty.
func (f *serviceFlags) newService(dir string, stderr io.Writer) (_ *service, err error) {
	s := &service{flags: f, options: f.options}
	if s.logger, err = f.newLogger(stderr); err != nil {
		return nil, err
	}
	s.models, s.notice = &f.model, func(format string, args ...any) { s.logger.Warn(fmt.Sprintf(format, args...)) }
	if s.environment, err = environmentOf(dir, f.options.MaxModule, stderr); err != nil {
		return nil, err
	}
	s.loader = &catalog.Loader{Catalog: s.catalog, Warn: func(entry *catalog.Entry, warning string) {
		s.logger.Warn(warning, "agent", entry.Name)
	}}
	return s, nil
}

// equip opens the store, the models and the tools, and completes the options.
func (s *service) equip(ctx context.Context, dirs map[string]string, grants []string) error {
	named, err := toolsNamedBy(grants)
	if err != nil {
		return err
	}
	s.noteSecrets(s.flags.shell.env)
	if err := s.chooseModels(&s.options, s.listedModel, s.askedModel); err != nil {
		return err
	}
	if s.options.Model.Name() == offline.Name && !s.flags.leavesWork {
		s.notice(offlineNotice)
	}
	if s.store, err = s.openStore(); err != nil {
		return err
	}
	s.closers = append(s.closers, s.store.Close)
	if s.memory, err = s.newMemory(s.store, s.notice); err != nil {
		return err
	}
	if err := s.openWorkspaces(dirs, named); err != nil {
		return err
	}
	if reachesMemory(named) {
		if err := s.addMemory(&s.options, s.memory); err != nil {
			return err
		}
	}
	outside, err := s.openOutsideTools(ctx, named)
	s.options.Tools = append(s.options.Tools, outside...)
	s.options.Limits = s.options.Limits.Or(s.settings.Limits.Limits)
	s.options.Journal, s.options.Secrets, s.options.CacheDir = s.store, s.secrets, s.home.path("cache")
	s.options.Resolver = discreetResolver{s.loader, s.logger}
	return err
}

func toolsNamedBy(grants []string) (map[string]bool, error) {
	granted, err := host.ParseGrants(grants)
	return toolsNamed(granted), err
}

func (s *service) openWorkspaces(dirs map[string]string, named map[string]bool) error {
	set, err := workspace.OpenSet(dirs, workspace.SetOptions{
		Options: workspace.Options{Exclude: s.private(), Secrets: s.secrets},
		Run: func(ctx context.Context, id string) (time.Time, bool, error) {
			run, err := s.store.Run(ctx, id)
			if errors.Is(err, journal.ErrNotFound) {
				err = nil
			}
			return run.Time, run.Status == store.Running, err
		},
	})
	if err != nil {
		return err
	}
	s.closers, s.workspaces = append(s.closers, set.Close), slices.Sorted(maps.Keys(dirs))
	bash, err := shell.ForSet(set, s.shellOptions(len(dirs) > 0 && reachesShell(named), s.flags.shell, s.private()))
	if err != nil {
		return fmt.Errorf("set up Bash: %w", err)
	}
	s.options.Tools = append(set.Tools(), bash)
	return nil
}

// start makes the runtime from the options as they now are. The service closes it.
func (s *service) start() (_ *runtime.Runtime, err error) {
	observer, err := newObserver(s.logger, func(err error) { s.notice("%v", err) })
	if err != nil {
		return nil, err
	}
	options := s.options
	options.Events, s.closers = observer.beside(options.Events), append(s.closers, observer.close)
	if s.loader.Runtime, err = s.newRuntime(options); err != nil {
		return nil, err
	}
	s.closers = append(s.closers, func() error { s.loader.Runtime.Close(); return nil })
	return s.loader.Runtime, nil
}

// A discreetResolver keeps the host's paths and registries out of what guests and clients are told.
type discreetResolver struct {
	runtime.Resolver
	logger *slog.Logger
}

func (r discreetResolver) Resolve(ctx context.Context, tenant, name string) (abi.Agent, error) {
	agent, err := r.Resolver.Resolve(ctx, tenant, name)
	if err == nil || ctx.Err() != nil || errors.Is(err, abi.NotFound) || errors.Is(err, runtime.ErrClosed) {
		return agent, err
	}
	r.logger.Error("an agent cannot be loaded", "agent", name, "error", err)
	return abi.Agent{}, abi.Failf(abi.InvalidModule, "the operator's agent %q is faulty, and the server's log says why", name)
}
