//go:build unix

package main

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host/openai/openaitest"
	"github.com/airlock/airlock/internal/atomicfile"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/bundle"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
)

// says runs airlock, and wants that exit code and the pattern in its output.
func says(t *testing.T, code int, pattern string, args ...string) []byte {
	t.Helper()
	p := start(t, args...)
	_ = p.Wait()
	if output := p.stdout.String() + p.stderr.String(); p.ProcessState.ExitCode() != code || !regexp.MustCompile(pattern).MatchString(output) {
		t.Fatalf("%q: want the exit code %d and %q, got %v:\n%.3000s", args, code, pattern, p.ProcessState, output)
	}
	return p.stdout.Bytes()
}

func TestACancelledOrKilledRunShowsAndReplays(t *testing.T) {
	for signal, want := range map[os.Signal]struct{ shown, replayed string }{
		os.Interrupt: {`0\.1 +reader +cancelled`, `Its result: cancelled`},
		os.Kill:      {`0\.1 +reader +interrupted .*\n.*its process died · in flight: frame \d+, chat, billed at its most`, `2 instances had not ended`},
	} {
		dir, arrived := t.TempDir(), make(chan struct{}, 1)
		if err := os.WriteFile(filepath.Join(dir, "a.md"), []byte("The ferry leaves at nine."), 0o600); err != nil {
			t.Fatal(err)
		}
		server := openaitest.NewServer(t, func(openaitest.Request) openaitest.Response {
			arrived <- struct{}{}
			return openaitest.Response{Content: "Let me see", Hang: true}
		})
		goal := "When, at " + server.URL + "?"
		p := start(t, "run", "research", goal, "--dir", dir, "--model", "slow", "--base-url", server.URL)
		<-arrived
		var runs []store.Summary
		if err := json.Unmarshal(says(t, 0, "running", "runs", "--json"), &runs); err != nil {
			t.Fatal(err)
		}
		id := runs[slices.IndexFunc(runs, func(run store.Summary) bool { return run.Goal == goal })].ID
		says(t, 0, `0\.1 +reader +running .*\n.*in flight: frame \d+, chat`, "show", id)
		if err := p.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		_ = p.Wait()
		says(t, 0, want.shown, "show", id)
		says(t, 0, want.replayed, "replay", id)
	}
}

// forged writes a bundle whose instances never end, and may burn all the fuel there is.
func forged(t *testing.T, modules ...[]byte) string {
	t.Helper()
	ctx, kept := t.Context(), journal.NewMemory(1<<20)
	genuine, err := bundle.Read(ctx, bytes.NewReader(readFile(t, "../../runtime/bundle/testdata/v1.airlock")), 0)
	if err != nil {
		t.Fatal(err)
	}
	records, _ := genuine.Records(ctx, genuine.Run())
	start := records[0].Start
	for i, module := range modules {
		start.Module, start.Agent = fmt.Sprintf("sha256:%x", sha256.Sum256(module)), "\x1b[2J"
		start.Spec, _ = json.Marshal(runtime.Spec{Agent: abi.Agent{Module: start.Module}, Limits: abi.Limits{Fuel: 1 << 60, Memory: 1 << 40}})
		w, err := kept.Begin(ctx, start, module)
		if err = cmp.Or(err, kept.Intend(ctx, w, 0, journal.Intent{Request: []byte("\x1b[2J\xff")})); err != nil {
			t.Fatal(err)
		}
		start.Path = fmt.Sprint("0.", i+1)
	}
	path := filepath.Join(t.TempDir(), "forged.airlock")
	if err := atomicfile.Replace(path, func(w io.Writer) error { return bundle.Write(ctx, w, kept, start.Run) }); err != nil {
		t.Fatal(err)
	}
	return path
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestAForgedFileIsBounded(t *testing.T) {
	const overruns = "../../runtime/internal/guesttest/overruns/"
	spin, grow := readFile(t, overruns+"spin.wasm"), readFile(t, overruns+"grow.wasm")
	says(t, 2, "did not end within 200ms: raise --timeout", "replay", forged(t, spin), "--timeout", "200ms")
	says(t, 2, "memory_exceeded.*pool", "replay", forged(t, grow))

	says(t, 2, "invalid_module", "replay", forged(t, []byte("no module")))
	loud := forged(t, sender(abi.ImportModule, abi.RunExport, []string{"other"}))
	says(t, 1, `agent 0 \(\\x1b\[2J\) at frame 0:\n.*\\x1b\[2J\\xff`, "replay", loud)
	says(t, 0, `\n0 +\\x1b\[2J +unfinished`, "show", loud)
	says(t, 0, `malformed · in flight[^\x1b]*│ \\x1b\[2J\\xff`, "show", loud, "--frame", "0")
}
