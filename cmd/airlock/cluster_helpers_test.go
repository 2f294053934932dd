//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/openai/openaitest"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/postgres"
)

// A fleet is worker processes on real servers, with a workspace named "files".
type fleet struct {
	t                   testing.TB
	temporal, url, home string
	files               string
	// model is the workers' flags for theirs.
	model []string
}

// newFleet has a queue of its own. heartbeat is as in the settings.
func newFleet(t testing.TB, temporal, url, files, heartbeat string) *fleet {
	f := &fleet{t: t, temporal: temporal, url: url, home: t.TempDir(), files: files}
	settings := fmt.Sprintf("[temporal]\nqueue = 'q%d'\nheartbeat = %q\n", time.Now().UnixNano(), heartbeat)
	f.check(os.WriteFile(filepath.Join(f.home, "settings.toml"), []byte(settings), 0o600))
	// One compilation serves all tests.
	f.check(os.MkdirAll(filepath.Join(sharedHome, "cache"), 0o700))
	f.check(os.Symlink(filepath.Join(sharedHome, "cache"), filepath.Join(f.home, "cache")))
	return f
}

func (f *fleet) check(err error) {
	if f.t.Helper(); err != nil {
		f.t.Fatal(err)
	}
}

func (f *fleet) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(f.t.Context(), "airlock", args...)
	command.Env = []string{"AIRLOCK_HOME=" + f.home, "AIRLOCK_STORE=" + f.url}
	return command
}

func (f *fleet) start(args ...string) *process {
	p := &process{Cmd: f.command(args...)}
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	f.check(p.Start())
	return p
}

func (f *fleet) research(question string, flags ...string) *process {
	return f.start(append([]string{"run", "research", question, "--json", "--temporal", f.temporal, "--workspace", "files"}, flags...)...)
}

// A hand is one worker.
type hand struct {
	*exec.Cmd
	mu  sync.Mutex
	log []logLine
}

type logLine struct{ Msg, Run, Path string }

func (h *hand) logged(message string) (lines []logLine) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(h.log), func(line logLine) bool { return !strings.Contains(line.Msg, message) })
}

// hire returns once the workers take work.
func (f *fleet) hire(count, slots int) (hands []*hand) {
	var ready sync.WaitGroup
	for range count {
		h := &hand{Cmd: f.command(append([]string{
			"worker", "--temporal", f.temporal, "--workspace", "files=" + f.files, "--slots", fmt.Sprint(slots), "--log-format", "json", "--log-level", "debug",
		}, f.model...)...)}
		stderr, err := h.StderrPipe()
		f.check(err)
		f.check(h.Start())
		ready.Add(1)
		working, ended := sync.OnceFunc(ready.Done), make(chan struct{})
		go func() {
			defer close(ended)
			defer working()
			for lines := bufio.NewScanner(stderr); lines.Scan(); {
				var line logLine
				if json.Unmarshal(lines.Bytes(), &line) != nil || !strings.Contains(lines.Text(), `"DEBUG"`) {
					f.t.Logf("worker %d: %s", h.Process.Pid, lines.Text())
				}
				h.mu.Lock()
				h.log = append(h.log, line)
				if h.mu.Unlock(); line.Msg == "taking work" {
					working()
				}
			}
		}()
		f.t.Cleanup(func() {
			<-ended
			_ = h.Wait()
		})
		hands = append(hands, h)
	}
	ready.Wait()
	for _, h := range hands {
		if len(h.logged("taking work")) == 0 {
			f.t.Fatal("a worker did not start")
		}
	}
	return hands
}

func (f *fleet) open() *postgres.Store {
	kept, err := postgres.Open(f.t.Context(), f.url, store.Options{})
	f.check(err)
	f.t.Cleanup(func() { _ = kept.Close() })
	return kept
}

// outcome also takes a run that failed.
func (f *fleet) outcome(p *process) (result abi.Result) {
	f.t.Helper()
	err := p.Wait()
	if abi.Decode(p.stdout.Bytes(), &result) != nil {
		f.t.Fatalf("%v:\n%s\n%.4000s", err, &p.stdout, &p.stderr)
	}
	return result
}

// timetable makes a folder of files that each answer ferryQuestion.
func timetable(t testing.TB, files int) string {
	dir := t.TempDir()
	for i := range files {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".md")), fmt.Appendf(nil, "Ferry %d leaves at %d.", i, i%24), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

const ferryQuestion = "When does a ferry leave?"

// useModel gives the workers a server that quotes each prompt's ferry, once hold has returned.
func (f *fleet) useModel(hold func(openaitest.Request)) *openaitest.Server {
	server := openaitest.NewServer(f.t, func(request openaitest.Request) openaitest.Response {
		hold(request)
		return openaitest.Response{
			Content: fmt.Sprintf("1. soon | %q", ferryLine.FindString(promptOf(request.Chat))),
			Usage:   &host.TokenUsage{Prompt: tokensPerCall - 10, Completion: 10},
		}
	})
	f.model = []string{"--model", "gpt-4", "--base-url", server.URL}
	return server
}

func promptOf(chat abi.Chat) string { return chat.Messages[len(chat.Messages)-1].Content }
