package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/runtime/journal/view"
	"github.com/airlock/airlock/runtime/store"
)

type showFlags struct {
	recordingFlags
	attempt, frame int
	log, inBrowser bool
	artifact       string
}

func newShowCommand() *cobra.Command {
	var f showFlags
	command := &cobra.Command{
		Use:   "show RUN|FILE [PATH]",
		Short: "Show a recorded run: its tree, an agent's frames, or what a model saw",
		Long: `Show a recorded run: its tree, an agent's frames, or what a model saw.

` + recordingHelp + `

PATH names an agent in the tree, such as 0.2, and lists its frames: each request
that it made, with its charge. Without a PATH, the flags apply to the root, 0.`,
		Example: `  airlock show last
  airlock show last --open
  airlock show last 0.2
  airlock show last 0.2 --frame 7
  airlock show bug.airlock --artifact report.md > report.md`,
		Args: needsRun(1),
		RunE: f.execute,
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.IntVar(&f.frame, "frame", 0, "print the frame `N` whole: for a model call, its exact context")
	flags.BoolVar(&f.log, "log", false, "print the work log")
	flags.StringVar(&f.artifact, "artifact", "", "print the artifact of this `NAME`")
	flags.IntVar(&f.attempt, "attempt", 0, "look at the attempt `N` of a run that was resumed (default the agent's last)")
	flags.BoolVar(&f.inBrowser, "open", false, "show it in a browser, and serve the viewer until interrupted")
	f.register(command)
	command.MarkFlagsMutuallyExclusive("open", "json")
	command.MarkFlagsMutuallyExclusive("frame", "log", "artifact")
	return command
}

func (f *showFlags) execute(command *cobra.Command, args []string) error {
	ctx, stdout, given := command.Context(), command.OutOrStdout(), command.Flags().Changed
	recorded, err := f.open(command, args[0])
	if err != nil {
		return err
	}
	defer recorded.close()
	run, err := recorded.view(ctx)
	if err != nil {
		return err
	}
	agent := run.Agents[0]
	if len(args) > 1 {
		if agent = run.Agent(args[1]); agent == nil {
			return fmt.Errorf("the run has no agent at the path %.80q: 'airlock show %s' lists them", args[1], display.ShellWord(args[0])+storeFlagAgain())
		}
	}
	record := agent.Last()
	if given("attempt") {
		if record, err = recordOf(agent, f.attempt); err != nil {
			return err
		}
	}
	switch {
	case f.inBrowser:
		page, query := f.pageOf(given, len(args) > 1, run.ID, agent, record)
		return openViewer(command, recorded, run.Tenant, page, query)
	case given("frame"):
		return f.showFrame(ctx, stdout, record)
	case f.log:
		return display.WorkLog(stdout, record.Log(ctx), f.json)
	case given("artifact"):
		return f.showArtifact(ctx, stdout, agent, record)
	case len(args) > 1 || given("attempt"):
		return f.showAgent(ctx, stdout, run, agent, record)
	}
	return f.showTree(ctx, stdout, run)
}

func (r recording) view(ctx context.Context) (*view.Run, error) {
	if r.store == nil {
		return view.Open(ctx, r, r.id)
	}
	// Asked first, so that a run which ends meanwhile does not pass for one that died.
	summary, err := r.store.Run(ctx, r.id)
	if err != nil {
		return nil, err
	}
	run, err := view.Open(ctx, r, r.id)
	if err == nil {
		run.SetRunning(summary.Status == store.Running)
	}
	return run, err
}

func recordOf(agent *view.Agent, attempt int) (*view.Record, error) {
	var attempts []string
	for _, record := range slices.Backward(agent.Records) {
		if record.Attempt == attempt {
			return record, nil
		}
		attempts = append(attempts, fmt.Sprint(record.Attempt))
	}
	slices.Reverse(attempts)
	return nil, fmt.Errorf("agent %s did not run in attempt %d, only in %.200s", agent.Path, attempt, strings.Join(attempts, ", "))
}

func (f *showFlags) showTree(ctx context.Context, w io.Writer, run *view.Run) error {
	result, err := run.Agents[0].Last().Result(ctx)
	switch {
	case err != nil:
		return err
	case f.json:
		return writeWithResult(w, result, struct {
			*view.Run
			Result abi.Result `json:"result"`
		}{run, result})
	}
	return display.RecordedRun(w, run, result)
}

func (f *showFlags) showAgent(ctx context.Context, w io.Writer, run *view.Run, agent *view.Agent, record *view.Record) (err error) {
	shown := display.RecordedAgent{Run: run.ID, Agent: agent, Record: record, Attempt: record.Attempt, Printed: record.Output()}
	if shown.Frames, err = record.Frames(ctx); err != nil {
		return err
	}
	if shown.Result, err = record.Result(ctx); err != nil {
		return err
	}
	if f.json {
		return writeWithResult(w, shown.Result, shown)
	}
	return shown.Write(w)
}

// writeWithResult does not indent an output that is nested so deep that it would swell.
func writeWithResult(w io.Writer, result abi.Result, value any) error {
	if len(result.Output) == 0 || view.Body(result.Output).IsJSON() {
		return display.WriteJSON(w, value)
	}
	encoded, err := abi.Encode(value)
	if err == nil {
		_, err = w.Write(append(display.SafeJSON(encoded), '\n'))
	}
	return err
}

func (f *showFlags) showFrame(ctx context.Context, w io.Writer, record *view.Record) error {
	detail, err := record.Frame(ctx, f.frame)
	switch {
	case err != nil:
		return err
	case f.json:
		return display.WriteJSON(w, detail)
	}
	return display.FrameDetail(w, detail)
}

func (f *showFlags) showArtifact(ctx context.Context, w io.Writer, agent *view.Agent, record *view.Record) error {
	artifacts, err := record.Artifacts(ctx)
	if err != nil {
		return err
	}
	var names []string
	for _, artifact := range artifacts {
		switch {
		case artifact.Name != f.artifact:
			names = append(names, artifact.Name)
		case f.json:
			return display.WriteJSON(w, artifact)
		default:
			return display.Patch(w, []byte(artifact.Content))
		}
	}
	if len(names) == 0 {
		return fmt.Errorf("agent %s saved no artifact", agent.Path)
	}
	return fmt.Errorf("agent %s has no artifact %.140q, only %.1000q", agent.Path, f.artifact, strings.Join(names, ", "))
}
