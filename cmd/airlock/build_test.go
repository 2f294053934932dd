package main

import (
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/airlock/airlock/host/openai/openaitest"
	"github.com/airlock/airlock/internal/buildtest"
)

// TestBuildScripts needs no compiler: its scripts build Markdown, or stand in for a toolchain.
func TestBuildScripts(t *testing.T) {
	buildtest.Need(t, "md")
	player := openaitest.NewServer(t, play)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/build", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			programs, _, _ := strings.Cut(env.Getenv("PATH"), string(os.PathListSeparator))
			env.Vars = append(env.Vars, "AIRLOCK_HOME="+sharedHome, "PLAYER="+player.URL, "PATH="+programs)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "result": checkResult, "bytes": writeBytes, "module": writeModule},
	})
}

func TestFromNothingToARun(t *testing.T) {
	for _, language := range []string{"go", "rust", "ts"} {
		t.Run(language, func(t *testing.T) {
			buildtest.Need(t, language)
			t.Parallel()
			first := author{t: t, dir: t.TempDir()}
			module := first.start(language)
			if answer := first.run("airlock", "run", "./ferry.wasm", "What does a ticket cost?"); answer != "A ticket costs four euros.\n" {
				t.Errorf("the offline model's answer is %q", answer)
			}
			first.run("airlock", "test", "ferry.wasm")
			if language == "go" {
				first.run("go", "test")
			}

			second := author{t: t, dir: filepath.Join(t.TempDir(), "a longer = name")}
			second.moveHome()
			if !bytes.Equal(module, second.start(language)) {
				t.Error("another folder and home give other bytes")
			}
		})
	}
}

// An author works in a folder outside the checkout.
type author struct {
	t   *testing.T
	dir string
	env []string
}

func (a *author) check(err error) {
	if a.t.Helper(); err != nil {
		a.t.Fatal(err)
	}
}

func (a *author) run(program string, args ...string) string {
	a.t.Helper()
	command := exec.CommandContext(a.t.Context(), program, args...)
	var complaints bytes.Buffer
	command.Dir, command.Stderr = a.dir, &complaints
	command.Env = append(append(command.Environ(), "AIRLOCK_HOME="+sharedHome, "AIRLOCK_MODEL=", "OPENAI_BASE_URL="), a.env...)
	output, err := command.Output()
	if err != nil {
		a.t.Fatalf("%s %q: %v\n%s%s", program, args, err, output, &complaints)
	}
	return string(output)
}

func (a *author) start(language string) (module []byte) {
	a.run("airlock", "new", "ferry", "--lang", language)
	a.dir = filepath.Join(a.dir, "ferry")
	a.run("airlock", "build")
	module, err := os.ReadFile(filepath.Join(a.dir, "ferry.wasm"))
	a.check(err)
	return module
}

// moveHome gives the toolchains their caches and settings under other paths, and flags that must not count.
func (a *author) moveHome() {
	a.check(os.Mkdir(a.dir, 0o700))
	old, _ := os.UserHomeDir()
	home := a.t.TempDir()
	for name, target := range map[string]string{".cargo": os.Getenv("CARGO_HOME"), ".rustup": "", ".npm": "", ".npmrc": ""} {
		if err := os.Symlink(cmp.Or(target, filepath.Join(old, name)), filepath.Join(home, name)); err != nil {
			a.t.Skip("another home needs symbolic links:", err)
		}
	}
	for _, name := range []string{"GOCACHE", "GOMODCACHE"} {
		a.env = append(a.env, name+"="+strings.TrimSpace(a.run("go", "env", name)))
	}
	a.env = append(a.env, "HOME="+home, "CARGO_HOME=", "GOFLAGS=-gcflags=-N", "RUSTFLAGS=-Copt-level=0", "CARGO_PROFILE_RELEASE_DEBUG=true")
}
