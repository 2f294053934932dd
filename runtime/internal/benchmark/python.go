package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// A pythonPeer is a script of the folder peers, and what it prepares from.
type pythonPeer struct {
	script string
	setup  any
}

// start keeps the script's process for all rounds. It reads its own clock, so
// that neither its start nor the pipe is in the figure: the mean of so many runs.
func (p pythonPeer) start(ctx context.Context, b *bench, j job, runs int) (trial, error) {
	source, err := folderOf(ctx, packagePath)
	if err != nil {
		return nil, err
	}
	scripts := filepath.Join(source, "peers")
	python, err := pythonWith(ctx, filepath.Join(scripts, "requirements.txt"))
	if err != nil {
		return nil, err
	}
	process := exec.CommandContext(ctx, python, "-B", filepath.Join(scripts, p.script))
	process.Env, process.Stderr = plainEnvironment(), os.Stderr
	stdin, inErr := process.StdinPipe()
	stdout, outErr := process.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	if err := process.Start(); err != nil {
		return nil, err
	}
	b.onClose(func() {
		_ = stdin.Close()
		_ = process.Wait()
	})
	requests, replies := json.NewEncoder(stdin), json.NewDecoder(stdout)
	ask := func(request, reply any) error {
		if err := errors.Join(requests.Encode(request), replies.Decode(reply)); err != nil {
			return fmt.Errorf("%s gave no answer: %w", p.script, err)
		}
		return nil
	}
	return func(context.Context) (float64, error) {
		var turn struct {
			Seconds float64
			Outputs []string
		}
		err := ask(map[string]any{"runs": runs, "cpu_time": b.cpuTime}, &turn)
		// The outputs are the distinct ones, so there should be one.
		return turn.Seconds / float64(runs), j.check([]byte(strings.Join(turn.Outputs, " and ")), err)
	}, ask(p.setup, new(struct{}))
}

// pythonWith returns the interpreter of a virtual environment in the user's cache
// folder, which it makes anew whenever the requirements have changed.
func pythonWith(ctx context.Context, requirements string) (string, error) {
	wanted, err := os.ReadFile(requirements)
	if err != nil {
		return "", err
	}
	environment, err := cacheFolder("python")
	if err != nil {
		return "", err
	}
	system, python := "python3", filepath.Join(environment, "bin", "python")
	if runtime.GOOS == "windows" {
		system, python = "python", filepath.Join(environment, "Scripts", "python.exe")
	}
	// The mark appears only after a whole installation.
	mark := filepath.Join(environment, "installed.txt")
	if installed, _ := os.ReadFile(mark); bytes.Equal(installed, wanted) && exec.CommandContext(ctx, python, "-V").Run() == nil {
		return python, nil
	}
	if exec.CommandContext(ctx, system, "-c", "import ensurepip, sys; sys.exit(sys.version_info < (3, 11))").Run() != nil {
		return "", skip("it needs Python 3.11 or later, with venv")
	}
	fmt.Fprintln(os.Stderr, "installing the Python peers into", environment)
	for _, step := range [][]string{
		{system, "-m", "venv", "--clear", environment},
		{python, "-m", "pip", "install", "--quiet", "--requirement", requirements},
	} {
		if _, err := outputOf(exec.CommandContext(ctx, step[0], step[1:]...)); err != nil {
			return "", err
		}
	}
	return python, os.WriteFile(mark, wanted, 0o600)
}
