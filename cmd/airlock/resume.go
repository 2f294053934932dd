package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/cmd/airlock/internal/catalog"
	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
)

func newResumeCommand() *cobra.Command {
	var f runFlags
	command := &cobra.Command{
		Use:   "resume RUN",
		Short: "Go on with a run after a crash, a cancel, a question or an overrun",
		Long: `Go on with a run after a crash, a cancel, a question or an overrun.

RUN is an id, the start of one, or "last". Finished model calls and children are
not paid for again. The run keeps its flags, but for those that you give here.
Limits are totals over all attempts. The exit codes are those of run.`,
		Example: `  airlock resume last
  airlock resume 3f9a --tokens 400k
  airlock resume 3f9a --answer "The EU only"`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return f.execute(command, "", func(ctx context.Context, s *session) (display.Outcome, error) { return s.resume(ctx, args[0]) })
		},
	}
	command.Flags().StringArrayVar(&f.answers, "answer", nil, "answer the run's next question with `TEXT`")
	f.register(command)
	return command
}

// A stoppedRun is what the store knows of a run that is to go on.
type stoppedRun struct {
	id      string
	records []journal.Record
	spec    runtime.Spec
	setup   setup
	// result is zero if its process died.
	result abi.Result
	// going is no obstacle on a cluster, where the command joins it.
	going bool
}

func (s *session) resume(ctx context.Context, given string) (done display.Outcome, err error) {
	run, err := s.findStoppedRun(ctx, given)
	if err != nil {
		return done, err
	}
	if run.going && run.setup.Flags["temporal"] == nil {
		return done, fmt.Errorf("the run %s is still going, in another process", run.id)
	}
	if s.runID, s.attempt = run.id, run.spec.Attempt; !run.going {
		s.attempt++
	}
	if s.openQuestions = run.result.Questions; s.answers != nil && (run.result.Status != abi.NeedsInput || len(s.answers) != len(s.openQuestions)) {
		return done, fmt.Errorf("give --answer once for each open question: the run has %d", openQuestions(run.result))
	}
	if err := run.setup.applyTo(s.runFlags); err != nil {
		return done, err
	}
	if (s.temporal == "") != (run.setup.Flags["temporal"] == nil) || s.temporal != "" && s.grants.workspace != run.spec.Workspace {
		return done, errors.New("a run keeps its place: --temporal can only change the address of one that had it, and --workspace cannot change")
	}
	if err := s.checkPlace(); err != nil {
		return done, err
	}
	if s.temporal == "" && s.ambientKey() != os.Getenv("OPENAI_API_KEY") {
		display.Notice(s.stderr, "OPENAI_API_KEY is not the key that the run had, so its server does not get it. To send it, give --base-url.")
	}
	if err := s.findRecordedAgent(run); err != nil {
		return done, err
	}
	if changed, err := s.hasMadeChanges(ctx, run); err != nil {
		return done, err
	} else if changed && run.setup.Propose {
		return done, errors.New("the run only proposed its changes, and those ended with its process: apply its patch, if it gave one, and start a new run")
	} else if changed {
		s.changedSince = run.records[0].Start.Time
	}
	s.task = run.spec.Task
	loader, allowed, err := s.prepare(ctx)
	if err != nil {
		return done, err
	}
	loader.Protect(run.spec.Agent.Manifest)
	allowed.Limits = s.options.Limits
	return s.outcome(loader.Runtime.Resume(ctx, run.id, allowed))
}

func openQuestions(result abi.Result) int {
	if result.Status != abi.NeedsInput {
		return 0
	}
	return len(result.Questions)
}

func (s *session) findStoppedRun(ctx context.Context, given string) (run stoppedRun, err error) {
	// The workspace is not known yet, and has no say in the store.
	if s.environment, err = readEnvironment("", s.options.MaxModule, io.Discard); err != nil {
		return run, err
	}
	if s.store, err = s.openStore(); err != nil {
		return run, err
	}
	s.closers = append(s.closers, s.store.Close)
	if run.id, err = findRun(ctx, s.store, given); err != nil {
		return run, err
	}
	summary, err := s.store.Run(ctx, run.id)
	if err != nil {
		return run, err
	}
	run.going = summary.Status == store.Running
	if run.records, err = s.store.Records(ctx, run.id); err != nil {
		return run, err
	}
	var root journal.Record
	for _, record := range run.records {
		if record.Start.Path == run.records[0].Start.Path {
			root = record
		}
	}
	if root.Ending != nil {
		run.result = root.Ending.Result
	}
	if json.Unmarshal(root.Start.Spec, &run.spec) != nil || json.Unmarshal(run.spec.Note, &run.setup) != nil || run.setup.Agent == "" {
		return run, fmt.Errorf("the run %s was not started by 'airlock run', so its grants are not known here", run.id)
	}
	return run, nil
}

// findRecordedAgent looks the agent up for what the settings now say of it. Its code comes from the store.
func (s *session) findRecordedAgent(run stoppedRun) (err error) {
	workspace := run.setup.Workspace
	if s.grants.dir != "" {
		workspace = s.grants.dir
	}
	if s.environment, err = readEnvironment(workspace, s.options.MaxModule, s.stderr); err != nil {
		return err
	}
	if s.found, err = s.catalog.Find(run.setup.Agent); err != nil {
		return err
	}
	s.source = catalog.SourceOf(run.spec.Agent)
	// Reading a pulled agent could need the network, and give another version.
	if s.found.Pull == nil {
		if source, err := s.found.Source(); err == nil {
			s.source = source
		}
	}
	return s.checkRecordedTrust(run)
}

// hasMadeChanges reports whether a run called any tool with side effects, memory aside.
func (s *session) hasMadeChanges(ctx context.Context, run stoppedRun) (bool, error) {
	for _, record := range run.records {
		if record.Spent.ToolCalls == 0 {
			continue
		}
		for frame, err := range s.store.Frames(ctx, record.Writer) {
			if err != nil {
				return false, err
			}
			if !frame.ReachedTool() {
				continue
			}
			if request, err := abi.ParseRequest(frame.Intent.Request); err == nil && request.Name != memory.ReadTool && request.Name != memory.WriteTool {
				return true, nil
			}
		}
	}
	return false, nil
}
