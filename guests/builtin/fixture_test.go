package builtin_test

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/build"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/offline"
	"github.com/airlock/airlock/host/openai"
	"github.com/airlock/airlock/host/openai/openaitest"
	"github.com/airlock/airlock/host/workspace"
	"github.com/airlock/airlock/runtime"
)

const (
	bridgeQuestion = "Who built the Holm bridge?"
	bridgeFact     = "The Holm bridge was built by Ingrid Maurer in 1931."
	ferryQuestion  = "When does the ferry to Skarven leave?"
	ferryFact      = "The ferry to Skarven leaves from the north pier at nine."
)

var (
	// cacheDir has the module compiled once for all tests.
	cacheDir    string
	buildModule = sync.OnceValues(func() ([]byte, error) { return build.Go(context.Background(), "./internal/module") })
)

func TestMain(m *testing.M) {
	var err error
	if cacheDir, err = os.MkdirTemp("", "airlock-cache-"); err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(cacheDir) }()
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		write(t, dir, name, text)
	}
	return dir
}

func write(t *testing.T, dir, name, text string) {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func town() map[string]string {
	return map[string]string{
		"bridge.md":       "# Crossings\n\n" + bridgeFact + " Lorries must use the tunnel.\n",
		"notes/ferry.txt": "Cafes close on Mondays.\n\n\n" + ferryFact + "\n",
		"weather.md":      "Rain is common in autumn. Snow seldom lies for long.\n",
	}
}

// filler returns so many sentences that answer nothing, each followed by end.
func filler(sentences int, end string) string {
	var text strings.Builder
	for i := range sentences {
		fmt.Fprintf(&text, "Crate number %d holds dried apples and plain flour.%s", i, end)
	}
	return text.String()
}

// A lab runs the agents, built from source, over one folder.
type lab struct {
	*runtime.Runtime
	t        *testing.T
	research abi.Agent
	model    *recorder
}

func newLab(t *testing.T, dir string, options runtime.Options) *lab {
	t.Helper()
	files := must(workspace.Open(dir, workspace.Options{}))
	t.Cleanup(func() { _ = files.Close() })
	l := &lab{t: t, model: &recorder{Model: cmp.Or(options.Model, offline.New())}}
	options.Model, options.Tools, options.CacheDir = l.model, files.Tools(), cacheDir
	l.Runtime = must(runtime.New(options))
	t.Cleanup(l.Close)
	l.research = must(l.Load(t.Context(), must(buildModule())))
	return l
}

func offlineLab(t *testing.T, files map[string]string) *lab {
	t.Helper()
	return newLab(t, folder(t, files), runtime.Options{})
}

func served(t *testing.T, script func(openaitest.Request) openaitest.Response) host.Model {
	return must(openai.New(openai.Options{Model: "scripted", BaseURL: openaitest.NewServer(t, script).URL}))
}

var researchGrants = []string{"Glob", "Grep", "Read", "Agent(reader)"}

func (l *lab) ask(questions ...string) report {
	return l.run(abi.Brief{Goal: strings.Join(questions, "\n")}, runtime.RunOptions{Allow: researchGrants})
}

func (l *lab) askWithin(limits abi.Limits, goal string) report {
	return l.run(abi.Brief{Goal: goal}, runtime.RunOptions{Allow: researchGrants, Limits: limits})
}

func (l *lab) run(brief abi.Brief, options runtime.RunOptions) report {
	return reportOf(l.t, must(l.Run(l.t.Context(), l.research, brief, options)))
}

// A recorder keeps every prompt that reaches a model, and its completion.
type recorder struct {
	host.Model
	mu    sync.Mutex
	calls []call
}

type call struct {
	host.Prompt
	completion host.Completion
	err        error
}

func (r *recorder) Complete(ctx context.Context, prompt host.Prompt) (host.Completion, error) {
	completion, err := r.Model.Complete(ctx, prompt)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls = append(r.calls, call{prompt, completion, err})
	return completion, err
}
