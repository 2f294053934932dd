package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/airlock/airlock/guests/build"
)

const (
	modulePath  = "github.com/airlock/airlock"
	packagePath = modulePath + "/runtime/internal/benchmark"
)

// A guest is the name of its source's folder.
type guest string

const (
	airlockGuest  guest = "airlockguest"
	chatGuest     guest = "chatguest"
	extismGuest   guest = "extismguest"
	rustGuest     guest = "rust"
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
