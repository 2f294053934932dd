package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/cmd/airlock/internal/catalog"
	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/cmd/airlock/internal/testcase"
	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/journal"
)

// A tester runs one agent against a project's cases, each in a runtime of its own.
type tester struct {
	*testFlags
	stderr  io.Writer
	project *testcase.Project
	catalog *catalog.Catalog
	found   *catalog.Entry
	source  *catalog.Source
}

func (t *tester) run(ctx context.Context, c testcase.Case) display.CaseReport {
	report := display.CaseReport{Name: c.Name, Description: c.Description, Recorded: c.Recording != "", Verdict: display.Passed, Problems: []string{}}
	play, began := t.playScript, time.Now()
	if report.Recorded {
		play = t.playRecording
	}
	if err := play(ctx, c, &report); err != nil {
		report.Verdict, report.Problems = display.Broken, []string{err.Error()}
	} else if len(report.Problems) > 0 {
		report.Verdict = display.Failed
	}
	report.Seconds = time.Since(began).Seconds()
	return report
}

func (t *tester) playScript(ctx context.Context, c testcase.Case, report *display.CaseReport) error {
	if err := t.admit(c); err != nil {
		return err
	}
	stage, err := t.project.Stage(c, t.options, findHome().private())
	if err != nil {
		return err
	}
	defer stage.Close()
	loader := &catalog.Loader{Catalog: t.catalog, Warn: t.warn}
	stage.Options.Resolver = loader
	stage.Options.Events = func(event runtime.Event) {
		if event.Kind == runtime.Printed && event.Path == lineage.Root {
			report.Printed = event.Text
		}
	}
	if loader.Runtime, err = findHome().newRuntime(stage.Options, t.stderr); err != nil {
		return err
	}
	defer loader.Runtime.Close()
	agent, err := loader.Load(ctx, t.found)
	if err != nil {
		return err
	}
	if c.Entry != "" {
		var found bool
		if agent, found = agent.Sibling(c.Entry); !found {
			return fmt.Errorf("entry: the module has no agent named %.80q", c.Entry)
		}
	}
	stage.RunOptions.Limits.Timeout = cmp.Or(c.Limits.Timeout, t.timeout, abi.None)
	if report.Result, err = loader.Runtime.Run(ctx, agent, c.Brief, stage.RunOptions); err != nil {
		return err
	}
	report.Problems = append(report.Problems, stage.Judge(report.Result)...)
	return nil
}

// admit keeps a case within the time and memory that the user allows. Its other limits cost nothing here.
func (t *tester) admit(c testcase.Case) error {
	switch memory := cmp.Or(t.options.Limits.Memory, runtime.Defaults().Limits.Memory); {
	case c.Limits.Timeout > t.timeout:
		return fmt.Errorf("the case asks for a timeout of %s. If you trust it, raise --timeout", c.Limits.Timeout)
	case c.Limits.Memory > memory:
		return fmt.Errorf("the case asks for %s of memory. If you trust it, raise --memory", abi.Size(c.Limits.Memory))
	case c.Replies == nil && t.source.Markdown != nil:
		return errors.New("a Markdown agent needs replies, since the offline model calls no tools")
	}
	return nil
}

func (t *tester) playRecording(ctx context.Context, c testcase.Case, report *display.CaseReport) error {
	path := t.project.Path(c.Recording)
	file, err := t.project.OpenFile(c.Recording)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	defer func() { _ = file.Close() }()
	recorded, err := t.read(ctx, path, file)
	if err != nil {
		return err
	}
	// The clock starts once the agent is compiled, as it does for a JSON case.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	replay, err := t.compare(ctx, recorded, t.stderr, func(airlock *runtime.Runtime, records []journal.Record) ([]abi.Agent, error) {
		agent, err := (&catalog.Loader{Catalog: t.catalog, Runtime: airlock}).Load(ctx, t.found)
		if err != nil {
			return nil, err
		}
		time.AfterFunc(t.timeout, func() { cancel(fmt.Errorf("the replay did not end within %s: raise --timeout", t.timeout)) })
		return withEntries([]abi.Agent{standIn(agent, agent.Manifest.Name, records, t.stderr)}, records), nil
	})
	switch report.Result = replay.Result; {
	case err != nil:
		return cmp.Or(context.Cause(ctx), err)
	case replay.Repeats:
		report.Problems = append(report.Problems, c.Check(replay.Result)...)
	default:
		report.Problems = replay.DescribeDifference(path)
	}
	return nil
}
