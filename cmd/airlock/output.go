package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/cmd/airlock/internal/display"
)

type outputFlags struct {
	json, markdown, quiet, propose bool
	patch, failOn, log, artifacts  string
}

func (f *outputFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&f.propose, "propose", false, "change no file, and print the changes as a patch for git apply")
	flags.StringVar(&f.patch, "patch", "", "like --propose, but write the patch to `FILE`")
	flags.StringVar(&f.artifacts, "artifacts", "", "write the result's artifacts into the empty folder `DIR`")
	flags.BoolVar(&f.json, "json", false, "print the result as JSON")
	flags.BoolVar(&f.markdown, "markdown", false, "print the result as Markdown")
	flags.StringVar(&f.failOn, "fail-on", "", "exit with 4 on a finding of this `SEVERITY` or worse: "+strings.Join(display.Severities, ", "))
	flags.StringVar(&f.log, "log", "", "write every event, and all that an agent compacts away, to `FILE` as lines of JSON")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "show no progress")
	command.MarkFlagsMutuallyExclusive("json", "markdown")
}

func (f *outputFlags) proposes() bool { return f.propose || f.patch != "" }

func (f *outputFlags) check() error {
	if f.failOn = strings.ToLower(f.failOn); f.failOn != "" && !slices.Contains(display.Severities, f.failOn) {
		return fmt.Errorf("--fail-on must be one of %s", strings.Join(display.Severities, ", "))
	}
	if f.artifacts != "" {
		if err := prepareArtifactFolder(f.artifacts); err != nil {
			return err
		}
	}
	if f.patch == "" {
		return nil
	}
	// Better to learn now than after the run has been paid for.
	file, err := os.OpenFile(f.patch, os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return fmt.Errorf("--patch: %w", err)
	}
	return file.Close()
}

func (f *outputFlags) write(stdout, stderr io.Writer, done display.Outcome, elapsed time.Duration) (err error) {
	done.Proposed = f.proposes()
	patch, write := done.Patch, display.Result
	// A secret can stand in the lines around a change. The file that the user named gets it, and nothing else.
	if done.PatchHoldsSecret {
		done.Patch = nil
		if f.patch == "" {
			patch, done.OK, done.Status = nil, false, abi.Failed
			done.Failure = &abi.Failure{Reason: abi.InvalidResult, Setting: "patch", Message: "the patch shows a secret, so it can only be written to a file"}
		}
	}
	if f.json {
		write = display.JSON
	} else if f.markdown {
		write = display.Markdown
	}
	switch {
	case f.patch != "":
		err = errors.Join(write(stdout, done), os.WriteFile(f.patch, patch, 0o644))
	case f.propose && !f.json && !f.markdown:
		// The patch has standard output to itself: git apply would also take one
		// that an agent had written into its conclusion.
		if err = write(stderr, done); err == nil {
			err = display.Patch(stdout, patch)
		}
	default:
		err = write(stdout, done)
	}
	if f.artifacts != "" {
		err = errors.Join(err, writeArtifacts(f.artifacts, done.Artifacts))
	}
	if err != nil {
		return fmt.Errorf("write the result: %w", err)
	}
	display.Bill(stderr, done, elapsed)
	return f.verdict(stderr, done.Result)
}

func (f *outputFlags) verdict(stderr io.Writer, result abi.Result) error {
	switch {
	case result.Status == abi.NeedsInput:
		return exitNeedsInput
	case !result.OK:
		return exitFailed
	case f.failOn == "":
		return nil
	}
	findings, listed := display.FindingsOf(result)
	findings = slices.DeleteFunc(findings, func(finding display.Finding) bool { return !finding.AtLeast(f.failOn) })
	switch {
	case len(findings) > 0:
		display.Notice(stderr, "findings that are %s or worse: %d.", f.failOn, len(findings))
		return exitFinding
	// A job must not pass on a review that was not made, or not finished.
	case !listed:
		display.Notice(stderr, "--fail-on needs a list of findings in the agent's output, and there is none.")
		return exitFailed
	case result.Truncated:
		display.Notice(stderr, "--fail-on needs a whole result, and this one was cut short.")
		return exitFailed
	}
	return nil
}
