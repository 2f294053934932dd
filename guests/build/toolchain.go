package build

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

// A Toolchain is what one language needs on this machine. Markdown needs none.
type Toolchain struct {
	// Language is "go", "rust", "ts" or "c".
	Language string `json:"language"`
	Present  bool   `json:"present"`
	// Version is the compiler's own account of itself, if all is present.
	Version string `json:"version,omitempty"`
	// Missing names what is not, and Install is the command that installs it.
	Missing string `json:"missing,omitempty"`
	Install string `json:"install,omitempty"`
}

// Toolchains looks for the toolchain of each language.
func Toolchains(ctx context.Context) []Toolchain {
	var all []Toolchain
	for _, l := range languages {
		found, _ := l.tools.check(ctx, "")
		all = append(all, found)
	}
	return all
}

type toolchain struct {
	language, title string
	// find takes the project's folder, which can choose a compiler's release.
	find func(ctx context.Context, dir string) Toolchain
}

func (t toolchain) check(ctx context.Context, dir string) (Toolchain, error) {
	found := t.find(ctx, dir)
	found.Language, found.Present = t.language, found.Missing == ""
	switch {
	case ctx.Err() != nil:
		return found, context.Cause(ctx)
	case !found.Present:
		return found, fmt.Errorf("building %s agent needs %s. To install it, run: %s", t.title, found.Missing, found.Install)
	}
	return found, nil
}

// probe runs a command that prints a version.
func probe(ctx context.Context, dir, what, install, program string, args ...string) Toolchain {
	output, err := command{dir: dir}.run(ctx, program, args...)
	if errors.Is(err, exec.ErrNotFound) {
		return Toolchain{Missing: what, Install: install}
	} else if err != nil {
		return Toolchain{Missing: fmt.Sprintf("%s (%s)", what, strings.Join(strings.Fields(err.Error()), " ")), Install: install}
	}
	version, _, _ := strings.Cut(output, "\n")
	return Toolchain{Version: strings.TrimSpace(version)}
}

func forSystem(debian, macOS, windows string) string {
	switch runtime.GOOS {
	case "darwin":
		return macOS
	case "windows":
		return windows
	}
	return debian
}

// A command is where a toolchain's program runs, and how its environment differs from the caller's.
type command struct {
	dir string
	set []string
	// drop holds the prefixes of variables that would make the bytes depend on the caller's shell.
	drop []string
}

// secretVariables are kept from a project's build scripts, which have no use for them.
var secretVariables = []string{"AIRLOCK_SIGNING_KEY", "OPENAI_API_KEY"}

func (c command) run(ctx context.Context, program string, args ...string) (string, error) {
	process := exec.CommandContext(ctx, program, args...)
	var complaints bytes.Buffer
	// After a cancel, a compiler's own children could hold the pipes open.
	process.Dir, process.Stderr, process.WaitDelay = c.dir, &complaints, 2*time.Second
	process.Env = append(slices.DeleteFunc(process.Environ(), func(variable string) bool {
		return slices.ContainsFunc(slices.Concat(c.drop, secretVariables), func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	}), c.set...)
	output, err := process.Output()
	switch {
	case ctx.Err() != nil:
		return "", fmt.Errorf("%s: %w", program, context.Cause(ctx))
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return "", fmt.Errorf("%s: %w\n%s", program, err, bytes.TrimSpace(complaints.Bytes()))
	}
	return string(bytes.TrimSpace(output)), nil
}

// compile runs a program that writes a module where its flag -o says, which stands between before and after.
func (c command) compile(ctx context.Context, program string, before []string, after ...string) ([]byte, error) {
	scratch, err := os.MkdirTemp("", "airlock-build-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	output, err := filepath.Abs(filepath.Join(scratch, "agent.wasm"))
	if err != nil {
		return nil, err
	}
	if _, err := c.run(ctx, program, slices.Concat(before, []string{"-o", output}, after)...); err != nil {
		return nil, err
	}
	return os.ReadFile(output)
}
