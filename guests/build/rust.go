package build

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/airlock/airlock/abi"
)

const rustTarget = "wasm32-unknown-unknown"

var rustToolchain = toolchain{"rust", "a Rust", findRust}

func findRust(ctx context.Context, dir string) Toolchain {
	rustup := "curl -sSf https://sh.rustup.rs | sh -s -- -y --target " + rustTarget
	install := forSystem(rustup, rustup, "winget install Rustlang.Rustup")
	if cargo := probe(ctx, dir, "the Rust toolchain", install, "cargo", "--version"); cargo.Missing != "" {
		return cargo
	}
	found := probe(ctx, dir, "the Rust toolchain", install, "rustc", "--version")
	library, _ := command{dir: dir}.run(ctx, "rustc", "--print", "target-libdir", "--target", rustTarget)
	if _, err := os.Stat(library); err == nil || found.Missing != "" {
		return found
	}
	install = "rustup target add " + rustTarget
	// The library would be in ROOT/lib/rustlib/TARGET/lib.
	if _, err := os.Stat(filepath.Join(library, "../../../../conda-meta")); err == nil {
		install = "conda install -c conda-forge rust-std-" + rustTarget
	}
	return Toolchain{Missing: "Rust's target " + rustTarget, Install: install}
}

func compileRust(ctx context.Context, dir string) ([]byte, error) {
	cargo := command{dir: dir, drop: []string{"RUSTFLAGS=", "CARGO_ENCODED_RUSTFLAGS=", "CARGO_TARGET_WASM32_", "CARGO_PROFILE_", "CARGO_INCREMENTAL="}}
	remaps, err := rustRemaps(ctx, dir)
	if err != nil {
		return nil, err
	}
	// Cargo adds these flags to the project's own for the target, which RUSTFLAGS would replace.
	flags, _ := abi.Encode(remaps)
	messages, err := cargo.run(ctx, "cargo", "build", "--quiet", "--release", "--target", rustTarget,
		"--config", "target."+rustTarget+".rustflags="+string(flags), "--message-format", "json-render-diagnostics")
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(messages) {
		var artifact struct {
			Manifest  string `json:"manifest_path"`
			Filenames []string
		}
		if json.Unmarshal([]byte(line), &artifact) != nil || filepath.Dir(artifact.Manifest) != dir {
			continue
		}
		for _, file := range artifact.Filenames {
			if filepath.Ext(file) == ".wasm" {
				return os.ReadFile(file)
			}
		}
	}
	return nil, errors.New(`cargo made no module: Cargo.toml needs crate-type = ["cdylib"] under [lib]`)
}

// rustRemaps keeps this machine's paths out of the messages of panics. The last one that matches wins.
func rustRemaps(ctx context.Context, dir string) ([]string, error) {
	rustc := command{dir: dir}
	root, rootErr := rustc.run(ctx, "rustc", "--print", "sysroot")
	about, err := rustc.run(ctx, "rustc", "--version", "--verbose")
	_, commit, _ := strings.Cut(about, "commit-hash: ")
	commit, _, _ = strings.Cut(commit, "\n")
	home, _ := os.UserHomeDir()
	cargoHome := cmp.Or(os.Getenv("CARGO_HOME"), filepath.Join(home, ".cargo"))
	remap := func(from, to string) string { return "--remap-path-prefix=" + from + "=" + to }
	return []string{
		remap(dir, "."),
		remap(cargoHome, "/cargo"),
		// Without the component rust-src, the library's paths have this form already.
		remap(filepath.Join(root, "lib/rustlib/src/rust"), "/rustc/"+strings.TrimSpace(commit)),
	}, cmp.Or(rootErr, err)
}
