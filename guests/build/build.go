// Package build compiles an agent's source into a module. It needs the
// language's toolchain, so it suits tests and build steps, not servers.
package build

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/airlock/airlock/abi"
)

// ManifestFile is the name of the manifest in an agent's folder.
const ManifestFile = "airlock.json"

// Go builds a main package, given as an import path or as ./folder. If the
// package's folder has a [ManifestFile], the module carries it. The same source
// and Go release give the same bytes.
func Go(ctx context.Context, pkg string) ([]byte, error) {
	scratch, err := os.MkdirTemp("", "airlock-build-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	output := filepath.Join(scratch, "agent.wasm")
	if _, err := goTool(ctx, "build", "-buildmode=c-shared", "-trimpath", "-buildvcs=false", "-ldflags=-s -w -buildid=", "-o", output, "--", pkg); err != nil {
		return nil, err
	}
	module, err := os.ReadFile(output)
	if err != nil {
		return nil, err
	}
	folder, err := goTool(ctx, "list", "-f", "{{.Dir}}", "--", pkg)
	if err != nil {
		return nil, err
	}
	return withManifest(module, filepath.Join(folder, ManifestFile))
}

func goTool(ctx context.Context, args ...string) (string, error) {
	command := exec.CommandContext(ctx, "go", args...)
	// The last three would make the bytes depend on the caller's shell.
	command.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0", "GOFLAGS=", "GOEXPERIMENT=", "GOWASM=")
	var complaints bytes.Buffer
	command.Stderr = &complaints
	output, err := command.Output()
	switch {
	case ctx.Err() != nil:
		return "", fmt.Errorf("go %s: %w", args[0], context.Cause(ctx))
	case errors.Is(err, exec.ErrNotFound):
		return "", fmt.Errorf("building a Go agent needs the Go toolchain: %w", err)
	case err != nil:
		return "", fmt.Errorf("go %s %s: %w\n%s", args[0], args[len(args)-1], err, bytes.TrimSpace(complaints.Bytes()))
	}
	return string(bytes.TrimSpace(output)), nil
}

func withManifest(module []byte, path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return module, nil
	} else if err != nil {
		return nil, err
	}
	var manifest abi.Manifest
	if err := abi.Decode(bytes.TrimPrefix(text, []byte("\uFEFF")), &manifest); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return manifest.AppendTo(module)
}
