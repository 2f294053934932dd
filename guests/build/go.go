package build

import (
	"context"
	"errors"
	"io/fs"
)

var goToolchain = toolchain{"go", "a Go", func(ctx context.Context, dir string) Toolchain {
	install := forSystem("sudo apt install golang-go", "brew install go", "winget install GoLang.Go")
	return probe(ctx, dir, "the Go toolchain, 1.26 or later", install, "go", "version")
}}

// Go builds a main package, given as an import path or as ./folder. If the
// package's folder has a [ManifestFile], the module carries it.
func Go(ctx context.Context, pkg string) ([]byte, error) {
	if _, err := goToolchain.check(ctx, ""); err != nil {
		return nil, err
	}
	module, err := compileGo(ctx, "", pkg)
	if err != nil {
		return nil, err
	}
	dir, err := goCommand("").run(ctx, "go", "list", "-f", "{{.Dir}}", "--", pkg)
	if err != nil {
		return nil, err
	}
	manifest, err := readManifest(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return module, nil
	} else if err != nil {
		return nil, err
	}
	return manifest.AppendTo(module)
}

func compileGo(ctx context.Context, dir, pkg string) ([]byte, error) {
	return goCommand(dir).compile(ctx, "go", []string{"build", "-buildmode=c-shared", "-buildvcs=false", "-ldflags=-s -w -buildid="}, "--", pkg)
}

// goCommand gives GOFLAGS a value, since an empty one would yield to that of 'go env -w'.
func goCommand(dir string) command {
	return command{dir: dir, set: []string{"GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0", "GOFLAGS=-trimpath"}, drop: []string{"GOEXPERIMENT=", "GOWASM="}}
}
