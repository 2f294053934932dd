package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/airlock/airlock/guests/build"
	"github.com/airlock/airlock/runtime/internal/benchmark/workload"
)

const (
	modulePath  = "github.com/airlock/airlock"
	packagePath = modulePath + "/runtime/internal/benchmark"
)

// A guest is the name of its source's folder.
type guest string

const (
	airlockGuest  guest = "airlockguest"
	extismGuest   guest = "extismguest"
	rustGuest     guest = "rustguest"
	wasmtimeGuest guest = "wasmtimeguest"
)

// moduleFile builds a guest into the scratch folder, unless it is there.
func (b *bench) moduleFile(ctx context.Context, g guest) (string, error) {
	file := filepath.Join(b.scratch, string(g)+".wasm")
	if _, err := os.Stat(file); err == nil {
		return file, nil
	}
	module, err := g.build(ctx)
	if err != nil {
		return "", err
	}
	return file, os.WriteFile(file, module, 0o600)
}

func (b *bench) module(ctx context.Context, g guest) ([]byte, error) {
	file, err := b.moduleFile(ctx, g)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(file)
}

func (g guest) build(ctx context.Context) ([]byte, error) {
	if g != rustGuest {
		return build.Go(ctx, packagePath+"/"+string(g))
	}
	toolchains := build.Toolchains(ctx)
	if rust := toolchains[slices.IndexFunc(toolchains, func(t build.Toolchain) bool { return t.Language == "rust" })]; !rust.Present {
		return nil, skip("it needs " + rust.Missing)
	}
	source, err := folderOf(ctx, packagePath)
	if err != nil {
		return nil, err
	}
	target, err := cacheFolder("cargo")
	if err != nil {
		return nil, err
	}
	if err := os.Setenv("CARGO_TARGET_DIR", target); err != nil {
		return nil, err
	}
	return build.Folder(ctx, filepath.Join(source, string(g)))
}

// A job is the input of a guest, with the output that native Go gives for it.
type job struct{ input, want []byte }

func newJob(in workload.Input) job {
	// None of these can fail on the workload's plain types.
	out, _ := workload.Do(in)
	input, _ := json.Marshal(in)
	want, _ := json.Marshal(out)
	return job{input, want}
}

func (j job) check(output []byte, err error) error {
	if err == nil && !bytes.Equal(output, j.want) {
		return fmt.Errorf("the output is %.200q, and should be %q", output, j.want)
	}
	return err
}

func folderOf(ctx context.Context, pkg string) (string, error) {
	return outputOf(exec.CommandContext(ctx, "go", "list", "-f", "{{.Dir}}", pkg))
}

// cacheFolder names a folder that outlasts the command.
func cacheFolder(name string) (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "airlock-benchmark", name), err
}

// outputOf runs a command. Its error has what the command complained of.
func outputOf(command *exec.Cmd) (string, error) {
	var complaints strings.Builder
	command.Stderr = &complaints
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", filepath.Base(command.Path), err, strings.TrimSpace(complaints.String()))
	}
	return strings.TrimSpace(string(output)), nil
}
