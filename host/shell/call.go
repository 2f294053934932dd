package shell

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/shell/internal/match"
	"github.com/airlock/airlock/host/shell/internal/sandbox"
	"github.com/airlock/airlock/host/workspace"
)

const description = `Runs a bash command in a sandbox with no network, and returns its output and exit code.
Each call starts afresh in ` + sandbox.WorkDir + `, which holds the workspace files that you may read. Give other tools paths relative to it.
Changes to files are kept only where you may write, and the reply lists them. Variables, /tmp and processes do not outlast the call.
If only some commands are granted, join plain commands with ; && || or |, and use no $(…), assignments, loops, here-documents or redirections to files.
A command is stopped after %s, and then none of its changes are kept. Of long output you get the start and the end.`

const parameters = `{"type":"object","properties":{` +
	`"command":{"type":"string","description":"The command to run."},` +
	`"timeout":{"type":"number","description":"Stop it sooner, after this many milliseconds."},` +
	`"description":{"type":"string","description":"What the command does, in a few words."}},` +
	`"required":["command"],"additionalProperties":false}`

// errStopped makes the workspace discard what a command had written so far.
var errStopped = errors.New("a limit stopped the command")

type arguments struct {
	Command     string  `json:"command"`
	Timeout     float64 `json:"timeout"`
	Description string  `json:"description"`
}

// Spec describes the tool.
func (t *Tool) Spec() host.ToolSpec {
	return host.ToolSpec{
		ToolDef: abi.ToolDef{
			Name:        match.Tool,
			Description: fmt.Sprintf(description, t.limits.Timeout),
			Parameters:  json.RawMessage(parameters),
		},
		Scoped: true,
	}
}

// Call runs one command. A command that fails, or is stopped by a limit, gives
// an ordinary reply. After a denial, nothing has run.
func (t *Tool) Call(ctx context.Context, call host.Call) (host.Output, error) {
	meter := meter{charge: call.Meter}
	if err := meter.add(callCost + argumentByteCost*int64(len(call.Args))); err != nil {
		return host.Output{}, err
	}
	var args arguments
	if err := abi.Decode(call.Args, &args); err != nil {
		return host.Output{}, abi.Errorf(abi.BadRequest, "arguments of %s: %.500s", match.Tool, err)
	}
	if args.Timeout < 0 {
		return host.Output{}, abi.Errorf(abi.BadRequest, "timeout is negative")
	}
	// This comes first, so that nobody is asked to approve what cannot run.
	if err := t.sandbox.Available(ctx); errors.Is(err, sandbox.ErrUnavailable) {
		return host.Output{}, abi.Errorf(abi.Unsupported, "%s", err)
	} else if err != nil {
		return host.Output{}, err
	}
	script, err := match.Check(args.Command, call.Scope, sandbox.WorkDir)
	if err != nil {
		return host.Output{}, err
	}
	job := sandbox.Job{Script: script, Limits: t.limits}
	if asked := args.Timeout * float64(time.Millisecond); asked > 0 && asked < float64(job.Limits.Timeout) {
		job.Limits.Timeout = time.Duration(asked)
	}
	return t.run(ctx, call, job, &meter)
}

func (t *Tool) run(ctx context.Context, call host.Call, job sandbox.Job, meter *meter) (host.Output, error) {
	r := report{script: job.Script, limits: job.Limits, output: newCapture(t.output)}
	job.Output = r.output
	job.Tick = func() error { return meter.advance(r.output.total.Load()) }

	var ran, outOfFuel bool
	call.Meter = func(units int64) error {
		err := meter.add(units)
		outOfFuel = outOfFuel || err != nil
		return err
	}
	outcome, err := t.workspace.Stage(ctx, call, func(view workspace.View) error {
		job.Dir, r.noHistory, r.hidden = view.Dir, view.NoHistory, view.Protected
		for _, mount := range view.ReadOnly {
			job.ReadOnly = append(job.ReadOnly, sandbox.Bind(mount))
		}
		return t.caches.use(ctx, call, view.Spare, job.Limits.Disk, func(cache string) (err error) {
			job.Cache, meter.since = cache, time.Now()
			if r.exit, err = t.sandbox.Run(ctx, job); err != nil {
				return err
			}
			if err = job.Tick(); err != nil {
				return err
			}
			if ran = true; r.stopped() {
				return errStopped
			}
			return nil
		})
	})
	if errors.Is(err, errStopped) {
		return r.reply(), nil
	}
	if err != nil && (!ran || outOfFuel || ctx.Err() != nil) {
		return host.Output{}, err
	}
	// Only taking over the changes can have failed, and the output is still of use.
	r.outcome, r.stageErr = outcome, err
	return r.reply(), nil
}
