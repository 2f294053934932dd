// Package shell gives agents the tool Bash. Start with [New].
//
// A command must be covered by the agent's grants, and then runs under
// bubblewrap, with no network, in a staged view of the workspace. It never runs
// any other way. docs/shell.md describes the grants, the sandbox and its limits.
package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/shell/internal/sandbox"
	"github.com/airlock/airlock/host/workspace"
)

// Options adjust the tool. The limits apply to each command.
type Options struct {
	// Mounts lists host folders, such as toolchains and module caches, that
	// commands can read at their own paths. No grant is needed to read them.
	Mounts []string
	// Exclude lists host folders and files that stay hidden wherever they lie.
	// They need not exist yet.
	Exclude []string
	// Path lists folders to search for programs first. The folders of the host's
	// PATH follow, where they are visible.
	Path []string
	// Env names the host's variables that commands get, as they are at [New].
	// A command can print them.
	Env []string
	// UnixSockets lets commands make Unix sockets, and so also connect to any
	// that lies in a mount or a system folder.
	UnixSockets bool
	// Bubblewrap is the absolute path of bwrap, if it is not in /usr/bin, /bin
	// or /usr/local/bin.
	Bubblewrap string

	// Timeout bounds the time, which a call can only lower. The default is 5 minutes.
	Timeout time.Duration
	// Memory bounds the sum over all processes and temporary files. The default is 4 GiB.
	Memory abi.Size
	// Processes bounds the processes and threads. The default is 1,024.
	Processes int
	// FileSize bounds each file that is written. The default is 1 GiB.
	FileSize abi.Size
	// Disk bounds the growth of the view and the cache. The default is 2 GiB.
	Disk abi.Size
	// Temp bounds each of /tmp, /dev/shm and the home folder. The default is 1 GiB.
	Temp abi.Size
	// Output bounds the output in a reply. The default is 32 KiB.
	Output abi.Size
}

// A Tool is Bash over one workspace. It is safe for concurrent use.
type Tool struct {
	workspace stager
	sandbox   *sandbox.Sandbox
	limits    sandbox.Limits
	output    int
	caches    *caches
}

// A stager is a workspace, or a set of them.
type stager interface {
	Stage(context.Context, host.Call, func(workspace.View) error) (workspace.Outcome, error)
}

// New returns the tool, which must be closed. It succeeds without bubblewrap,
// and then each call is refused with the error of [Available].
func New(ws *workspace.Workspace, options Options) (*Tool, error) {
	if ws == nil {
		return nil, errors.New("shell: it needs a workspace")
	}
	t, err := newTool(ws, ws.Dir(), options)
	if err != nil {
		return nil, fmt.Errorf("shell: %w", err)
	}
	return t, nil
}

func newTool(ws stager, dir string, o Options) (*Tool, error) {
	const maxOutput, maxProcesses = 64 << 20, 1 << 22
	switch {
	case o.Timeout < 0 || o.Processes < 0 || min(o.Memory, o.FileSize, o.Disk, o.Temp, o.Output) < 0:
		return nil, errors.New("a limit is negative")
	case o.Output > maxOutput || o.Processes > maxProcesses:
		return nil, fmt.Errorf("the limits are at most %s of output and %d processes", abi.Size(maxOutput), maxProcesses)
	}
	box, err := sandbox.New(sandbox.Config{
		Workspace: dir, Bubblewrap: o.Bubblewrap, Mounts: o.Mounts, Exclude: o.Exclude,
		Path: o.Path, Env: o.Env, UnixSockets: o.UnixSockets,
	})
	if err != nil {
		return nil, err
	}
	limits := sandbox.Limits{
		Timeout:   cmp.Or(o.Timeout, 5*time.Minute),
		Memory:    cmp.Or(o.Memory, 4<<30),
		Processes: cmp.Or(o.Processes, 1024),
		FileSize:  cmp.Or(o.FileSize, 1<<30),
		Disk:      cmp.Or(o.Disk, 2<<30),
		Temp:      cmp.Or(o.Temp, 1<<30),
	}
	return &Tool{workspace: ws, sandbox: box, limits: limits, output: int(cmp.Or(o.Output, 32<<10)), caches: newCaches()}, nil
}

// Close waits for a running command and removes the caches. Later calls fail.
func (t *Tool) Close() error { return t.caches.close() }

// Available is the function [Available] for this tool's own bubblewrap and mounts.
func (t *Tool) Available(ctx context.Context) error { return t.sandbox.Available(ctx) }

// Available runs an empty script in the sandbox, which takes some milliseconds.
// Its error says why commands cannot run here, and how to mend that.
func Available() error {
	box, err := sandbox.New(sandbox.Config{})
	if err != nil {
		return err
	}
	return box.Available(context.Background())
}
