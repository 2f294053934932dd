//go:build unix

package main

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	goruntime "runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/cmd/airlock/internal/catalog"
	"github.com/airlock/airlock/host/openai/openaitest"
)

type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

// start gives airlock none of the user's settings, so that it can reach no real server.
func start(t *testing.T, args ...string) *process {
	t.Helper()
	p := &process{Cmd: exec.CommandContext(t.Context(), "airlock", args...)}
	p.Env, p.Stdout, p.Stderr = []string{"AIRLOCK_HOME=" + sharedHome}, &p.stdout, &p.stderr
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	return p
}

// measured, as the first argument, makes airlock run itself and write that run's peak
// memory to standard error. Linux starts a process's peak at its parent's, and
// that of the tests can be high.
const measured = "measure-peak"

func init() {
	if len(os.Args) < 2 || os.Args[1] != measured {
		return
	}
	program, err := os.Executable()
	if err != nil {
		panic(err)
	}
	run := exec.CommandContext(context.Background(), program, os.Args[2:]...)
	run.Args[0], run.Stdout = os.Args[0], os.Stdout
	if err := run.Run(); run.ProcessState == nil {
		panic(err)
	}
	fmt.Fprint(os.Stderr, run.ProcessState.SysUsage().(*syscall.Rusage).Maxrss>>10)
	os.Exit(run.ProcessState.ExitCode())
}

func (p *process) failedResult(t *testing.T) (result abi.Result) {
	t.Helper()
	_ = p.Wait()
	if err := abi.Decode(p.stdout.Bytes(), &result); err != nil || p.ProcessState.ExitCode() != 1 || result.Failure == nil {
		t.Fatalf("want a failure and the exit code 1, got %v (%v):\n%s\n%.2000s", p.ProcessState, err, &p.stdout, &p.stderr)
	}
	return result
}

func TestInterruptStopsTheTreeAndPrintsTheBill(t *testing.T) {
	const readers = 3
	dir := t.TempDir()
	for i := range readers {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".md")), []byte("The ferry leaves at nine."), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	arrived := make(chan struct{}, readers)
	server := openaitest.NewServer(t, func(openaitest.Request) openaitest.Response {
		arrived <- struct{}{}
		return openaitest.Response{Content: "Let me see", Hang: true}
	})
	p := start(t, "run", "research", "When?", "--dir", dir, "--json", "--model", "slow", "--base-url", server.URL)
	for range readers {
		<-arrived
	}
	if err := p.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	result := p.failedResult(t)
	if result.Failure.Reason != abi.Cancelled || result.Usage.ModelCalls != readers || result.Usage.TotalTokens == 0 ||
		!strings.Contains(result.Conclusion, "Not finished: 0.md, 1.md, 2.md") {
		t.Errorf("got %s", &p.stdout)
	}
	if log := p.stderr.String(); strings.Count(log, "reader] cancelled") != readers || !strings.Contains(log, "3 model calls · 5 tool calls · 3 children") {
		t.Errorf("want each reader cancelled, and the bill:\n%s", log)
	}
}

func TestOverruns(t *testing.T) {
	if goruntime.GOOS != "linux" {
		t.Skip("the bound on memory is stated for Linux")
	}
	info, _ := debug.ReadBuildInfo()
	racing := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	sources, _ := filepath.Glob("../../runtime/internal/guesttest/overruns/*.[wh][ae][tx]")
	if len(sources) == 0 {
		t.Fatal("there are no modules")
	}
	for _, source := range sources {
		t.Run(catalog.NameOf(source), func(t *testing.T) {
			t.Parallel()
			module, reasons := overrun(t, source)
			p := start(t, measured, "run", module, "go", "--json", "--timeout", "2s", "--memory", "64MiB")
			if failure := p.failedResult(t).Failure; !slices.Contains(reasons, string(failure.Reason)) {
				t.Errorf("got %v, want one of %q", failure, reasons)
			}
			peak, err := strconv.Atoi(p.stderr.String())
			if t.Logf("%d MiB", peak); err != nil || peak >= 200 && !racing {
				t.Error("want the process under 200 MiB")
			}
		})
	}
}

// overrun returns the path of a source's module, and the reasons on its first line.
func overrun(t *testing.T, source string) (module string, reasons []string) {
	text, err := os.ReadFile(source)
	if err != nil {
		t.Fatal(err)
	}
	first, _, _ := strings.Cut(string(text), "\n")
	reasons = strings.Fields(strings.TrimPrefix(first, ";; expect:"))
	if stem, isText := strings.CutSuffix(source, ".wat"); isText {
		return stem + ".wasm", reasons
	}
	var digits []string
	for line := range strings.Lines(string(text)) {
		code, _, _ := strings.Cut(line, ";;")
		digits = append(digits, strings.Fields(code)...)
	}
	data, err := hex.DecodeString(strings.Join(digits, ""))
	if module = filepath.Join(t.TempDir(), "module.wasm"); err == nil {
		err = os.WriteFile(module, data, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return module, reasons
}
