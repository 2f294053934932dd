package shell

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/shell/internal/sandbox"
	"github.com/airlock/airlock/host/workspace"
)

// setTool is Bash over a set. Its embedded tool has no workspace, and gives only the spec.
type setTool struct {
	host.Tool
	set    *workspace.Set
	byName map[string]*Tool
}

// ForSet returns Bash for every workspace of a set. What it keeps goes when the set is closed.
func ForSet(set *workspace.Set, options Options) (host.Tool, error) {
	t, err := newSetTool(set, options)
	if err != nil {
		return nil, fmt.Errorf("shell: %w", err)
	}
	return t, nil
}

func newSetTool(set *workspace.Set, options Options) (_ *setTool, err error) {
	if set == nil {
		return nil, errors.New("it needs a set of workspaces")
	}
	for _, mount := range options.Mounts {
		if sandbox.Holds(mount, os.TempDir()) {
			return nil, fmt.Errorf("the mount %s holds the temporary folder, and so the views of other runs", mount)
		}
	}
	dirs := set.Dirs()
	// No mount shows one run the workspace of another.
	options.Exclude = slices.AppendSeq(slices.Clone(options.Exclude), maps.Values(dirs))
	t := &setTool{set: set, byName: map[string]*Tool{}}
	if t.Tool, err = newTool(set, "", options); err != nil {
		return nil, err
	}
	for name, dir := range dirs {
		if t.byName[name], err = newTool(set, dir, options); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (t *setTool) Call(ctx context.Context, call host.Call) (host.Output, error) {
	if err := t.set.Check(call); err != nil {
		return host.Output{}, err
	}
	return t.byName[call.Workspace].Call(ctx, call)
}
