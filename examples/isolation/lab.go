package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/build"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/workspace"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/journal"
)

// armTimeout is long enough for a model on a processor.
const armTimeout = 6 * time.Hour

// A row is what one arm did on one corpus.
type row struct {
	Model     string `json:"model"`
	Language  string `json:"language"`
	Files     int    `json:"files"`
	Questions int    `json:"questions"`
	Arm       string `json:"arm"`

	// Usage is the root's: its peak is the parent's, and its sums are the whole tree's.
	Usage       abi.Usage `json:"usage"`
	ChildPeak   int64     `json:"child_peak"`
	Compactions int       `json:"compactions"`
	Finished    int       `json:"sources_finished"`
	Present     int       `json:"answers_present"`
	Verified    int       `json:"answers_verified"`
	// FailedChildren counts by agent and reason, and Failure is why the root failed, if it did.
	FailedChildren map[string]int `json:"failed_children,omitempty"`
	Failure        abi.Reason     `json:"failure,omitempty"`
}

// A lab holds the guests, built from source, and a folder for their compiled code and their files.
type lab struct {
	model          host.Model
	builtin, agent []byte
	scratch        string
	// replay records each run, and checks that it repeats.
	replay bool
}

func newLab(ctx context.Context, model host.Model, scratch string) (*lab, error) {
	const module = "github.com/airlock/airlock/"
	builtin, err := build.Go(ctx, module+"guests/builtin/internal/module")
	if err != nil {
		return nil, err
	}
	agent, err := build.Go(ctx, module+"examples/isolation/agent")
	return &lab{model: model, builtin: builtin, agent: agent, scratch: scratch}, err
}

// measure gives each arm a runtime of its own, so that none gains from what
// another has taught the token counter.
func (l *lab) measure(ctx context.Context, c corpus, a arm) (row, error) {
	dir, err := os.MkdirTemp(l.scratch, "files-")
	if err == nil {
		err = c.copyTo(dir)
	}
	if err != nil {
		return row{}, err
	}
	files, err := workspace.Open(dir, workspace.Options{})
	if err != nil {
		return row{}, err
	}
	defer func() { _ = files.Close() }()

	w := &watcher{row: row{
		Model: l.model.Name(), Language: c.language, Files: len(c.files), Questions: len(c.questions), Arm: a.name,
		FailedChildren: map[string]int{},
	}}
	options := runtime.Options{Model: l.model, Tools: files.Tools(), Events: w.see, CacheDir: filepath.Join(l.scratch, "cache")}
	if l.replay {
		options.Journal = journal.NewMemory(1 << 30)
	}
	airlock, err := runtime.New(options)
	if err != nil {
		return row{}, err
	}
	defer airlock.Close()
	root, err := l.load(ctx, airlock, a)
	if err != nil {
		return row{}, err
	}
	result, err := airlock.Run(ctx, root, abi.Brief{Goal: c.goal(), Input: json.RawMessage(a.input)}, a.options())
	if err == nil && l.replay {
		_, err = airlock.Replay(ctx, result.RunID, runtime.ReplayOptions{})
	}
	if err != nil {
		return row{}, err
	}
	return w.conclude(c, result)
}

// load returns an arm's root, and registers the summarizer if the arm needs it.
func (l *lab) load(ctx context.Context, airlock *runtime.Runtime, a arm) (abi.Agent, error) {
	if a.agent == "research" {
		return airlock.Load(ctx, l.builtin)
	}
	if a.name == "digest" {
		research, err := airlock.Load(ctx, l.builtin)
		if summarizer, _ := research.Sibling("summarizer"); err == nil {
			err = airlock.Register("summarizer", summarizer)
		}
		if err != nil {
			return abi.Agent{}, err
		}
	}
	loaded, err := airlock.Load(ctx, l.agent)
	root, _ := loaded.Sibling(a.agent)
	return root, err
}

// A watcher fills a row from the host's events.
type watcher struct {
	mu sync.Mutex
	row
}

func (w *watcher) see(event runtime.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch isRoot := event.Path == "0"; {
	case isRoot && event.Kind == runtime.Logged && event.Text == "compacting":
		w.Compactions++
	case !isRoot && event.Kind == runtime.Finished:
		w.ChildPeak = max(w.ChildPeak, event.Result.Usage.PeakWindow)
		if failure := event.Result.Failure; failure != nil {
			w.FailedChildren[event.Agent+": "+string(failure.Reason)]++
		}
	}
}

// conclude scores a result. An arm that only found nothing is a row, and one that broke is an error.
func (w *watcher) conclude(c corpus, result abi.Result) (row, error) {
	var output struct {
		Answers []answer
		Files   struct {
			Read int
			Cut  []struct{ Reason string } `json:"cut_files"`
		}
	}
	if result.Failure != nil && (result.Failure.Reason != abi.AgentFailed || result.Output == nil) {
		return row{}, result.Failure
	}
	if err := json.Unmarshal(result.Output, &output); err != nil {
		return row{}, fmt.Errorf("read the output: %w", err)
	}
	w.Usage, w.Finished = result.Usage, output.Files.Read
	for _, cut := range output.Files.Cut {
		if cut.Reason == "oversize" {
			w.Finished--
		}
	}
	w.Present, w.Verified = c.score(output.Answers, result.Evidence)
	if result.Failure != nil {
		w.Failure = result.Failure.Reason
	}
	return w.row, nil
}
