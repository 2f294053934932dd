// Handoff runs an agent until its tokens are low. A second one, in a new process,
// finishes the work from the hand-off sheet in the store. A third does the same
// from the first one's whole history, for comparison. All use the offline model.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/airlock/airlock/guests/build"
)

// jobVariable holds the job of a process that this program has started.
const jobVariable = "HANDOFF_JOB"

func main() {
	if workIfStarted() {
		return
	}
	var first job
	flag.StringVar(&first.Dir, "dir", "docs", "the `FOLDER` to read")
	flag.StringVar(&first.Question, "question", "What does a parent keep back so that it can report?", "the question")
	flag.Int64Var(&first.Tokens, "tokens", 100_000, "the first agent's budget")
	flag.Parse()
	scratch, err := os.MkdirTemp("", "airlock-handoff-")
	if err == nil {
		first.Scratch = scratch
		err = errors.Join(compare(context.Background(), os.Stdout, first), os.RemoveAll(scratch))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func compare(ctx context.Context, w io.Writer, first job) error {
	module, err := build.Go(ctx, "github.com/airlock/airlock/examples/handoff/agent")
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(first.Scratch, moduleFile), module, 0o600); err != nil {
		return err
	}
	withHistory, withSheet := first, first
	withHistory.Tokens, withHistory.Start = 0, fromHistory
	withSheet.Tokens, withSheet.Start = 0, fromSheet
	var contexts []float64
	for _, j := range []job{first, withHistory, withSheet} {
		done, err := inNewProcess(ctx, j)
		if err != nil {
			return err
		}
		_, _ = fmt.Fprintf(w, "%s: %d files read, %d left. First prompt %d tokens, peak %d, billed %d.\n  %q\n",
			j.Start, len(done.Handoff.Files), len(done.Handoff.ToDo), done.FirstPrompt, done.Usage.PeakWindow, done.Usage.TotalTokens, done.Conclusion)
		contexts = append(contexts, float64(done.FirstPrompt))
	}
	_, err = fmt.Fprintf(w, "With the sheet, the successor starts with %.0f%% less context.\n", 100*(1-contexts[2]/contexts[1]))
	return err
}

func inNewProcess(ctx context.Context, j job) (done outcome, _ error) {
	program, err := os.Executable()
	encoded, encodeErr := json.Marshal(j)
	if err := errors.Join(err, encodeErr); err != nil {
		return done, err
	}
	command := exec.CommandContext(ctx, program)
	command.Env, command.Stderr = append(os.Environ(), jobVariable+"="+string(encoded)), os.Stderr
	output, err := command.Output()
	if err == nil {
		err = json.Unmarshal(output, &done)
	}
	if err == nil && done.Failure != nil {
		err = done.Failure
	}
	return done, err
}

func workIfStarted() bool {
	encoded := os.Getenv(jobVariable)
	if encoded == "" {
		return false
	}
	var j job
	if err := json.Unmarshal([]byte(encoded), &j); err != nil {
		log.Fatal(err)
	}
	done, err := j.run(context.Background())
	if err := errors.Join(err, json.NewEncoder(os.Stdout).Encode(done)); err != nil {
		log.Fatal(err)
	}
	return true
}
