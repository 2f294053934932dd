package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host/workspace"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/sqlite"
)

const (
	task       = "survey"
	moduleFile = "agent.wasm"
	storeFile  = "store.db"
)

// A start says what an agent is told of earlier work.
type start int

const (
	fromNothing start = iota
	fromSheet
	fromHistory
)

func (s start) String() string {
	return [...]string{"The first agent", "A successor with the sheet", "A successor with the whole history"}[s]
}

// A job is one agent's run. Processes share nothing but the files in Scratch.
type job struct {
	Scratch, Dir, Question string
	Tokens                 int64
	Start                  start
}

type outcome struct {
	abi.Result
	FirstPrompt int64
}

func (j job) run(ctx context.Context) (done outcome, err error) {
	kept, err := sqlite.Open(filepath.Join(j.Scratch, storeFile), store.Options{})
	if err != nil {
		return done, err
	}
	defer func() { err = errors.Join(err, kept.Close()) }()
	files, err := workspace.Open(j.Dir, workspace.Options{})
	if err != nil {
		return done, err
	}
	defer func() { err = errors.Join(err, files.Close()) }()
	airlock, err := runtime.New(runtime.Options{
		Journal: kept, Tools: files.Tools(), CacheDir: filepath.Join(j.Scratch, "cache"),
		Events: func(event runtime.Event) { done.FirstPrompt = cmp.Or(done.FirstPrompt, event.Charge.PromptTokens) },
	})
	if err != nil {
		return done, err
	}
	defer airlock.Close()

	brief, err := j.brief(ctx, kept)
	module, readErr := os.ReadFile(filepath.Join(j.Scratch, moduleFile))
	if err := errors.Join(err, readErr); err != nil {
		return done, err
	}
	agent, err := airlock.Load(ctx, module)
	if err != nil {
		return done, err
	}
	options := runtime.RunOptions{Allow: []string{"Glob", "Read"}, Limits: abi.Limits{Tokens: j.Tokens}, Task: task}
	// The comparison must leave no sheet for the real successor to find.
	if j.Start == fromHistory {
		options.Task = ""
	}
	done.Result, err = airlock.Run(ctx, agent, brief, options)
	return done, err
}

func (j job) brief(ctx context.Context, kept *sqlite.Store) (abi.Brief, error) {
	if j.Start == fromNothing {
		return abi.Brief{Goal: j.Question}, nil
	}
	run, last, err := kept.LastHandoff(ctx, "", task)
	if err != nil {
		return abi.Brief{}, err
	}
	brief := abi.Brief{Goal: last.Handoff.Goal, Handoff: last.Handoff}
	if j.Start == fromHistory {
		brief.Input, err = historyOf(ctx, kept, run)
	}
	return brief, err
}

// historyOf returns a run's last model call with its reply, as the agent's input.
func historyOf(ctx context.Context, kept *sqlite.Store, run string) (json.RawMessage, error) {
	records, err := kept.Records(ctx, run)
	if err != nil {
		return nil, err
	}
	var input struct{ History []abi.Message }
	for frame, err := range kept.Frames(ctx, records[0].Writer) {
		if err != nil {
			return nil, err
		}
		var reply abi.Reply[abi.ChatReply]
		if request, err := abi.ParseRequest(frame.Intent.Request); err == nil && request.Op == abi.OpChat && json.Unmarshal(frame.Outcome.Reply, &reply) == nil {
			input.History = slices.Concat(request.Messages, []abi.Message{reply.OK.Message})
		}
	}
	return json.Marshal(input)
}
