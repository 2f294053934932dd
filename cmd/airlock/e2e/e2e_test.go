// Package e2e tests Airlock as a stranger gets it: from a clone of the last commit.
// The tests are slow, and run only with AIRLOCK_E2E=1.
package e2e

import (
	"bytes"
	"log"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// scratch outlasts a single test, as the installed program does.
var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "airlock-e2e-"); err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	m.Run()
}

func optIn(t *testing.T) {
	t.Helper()
	if os.Getenv("AIRLOCK_E2E") != "1" {
		t.Skip("this takes minutes: set AIRLOCK_E2E=1 to run it")
	}
	if _, err := exec.LookPath("git"); err != nil {
		lacks(t, err)
	}
}

func lacks(t *testing.T, err error) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(err)
	}
	t.Skip(err)
}

// A shell runs programs in one folder.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

// newShell has an empty folder and an Airlock home of its own, and knows of no model, key or registry login.
func newShell(t *testing.T) shell {
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, "OPENAI_") || strings.HasPrefix(pair, "AIRLOCK_") || strings.HasPrefix(pair, "GIT_")
	})
	return shell{t, t.TempDir(), env}.with("AIRLOCK_HOME="+filepath.Join(t.TempDir(), "home"), "DOCKER_CONFIG="+t.TempDir())
}

func (s shell) with(pairs ...string) shell { return shell{s.t, s.dir, slices.Concat(s.env, pairs)} }

func (s shell) in(dir string) shell { return shell{s.t, filepath.Join(s.dir, dir), s.env} }

// exits wants that exit code, and returns the standard output and error.
func (s shell) exits(code int, program string, args ...string) (stdout, stderr string) {
	s.t.Helper()
	var out, complaints bytes.Buffer
	command := exec.CommandContext(s.t.Context(), program, args...)
	command.Dir, command.Env, command.Stdout, command.Stderr = s.dir, s.env, &out, &complaints
	began := time.Now()
	err := command.Run()
	s.t.Logf("%5.1fs  %s %s", time.Since(began).Seconds(), filepath.Base(program), strings.Join(args, " "))
	if command.ProcessState.ExitCode() != code {
		s.t.Fatalf("want the exit code %d, got %v:\n%s\n%s", code, err, &out, &complaints)
	}
	return strings.TrimSpace(out.String()), complaints.String()
}

func (s shell) run(program string, args ...string) string {
	s.t.Helper()
	stdout, _ := s.exits(0, program, args...)
	return stdout
}

func (s shell) write(name, text string) {
	s.t.Helper()
	path := filepath.Join(s.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		s.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		s.t.Fatal(err)
	}
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func fileURL(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}

// origin returns the URL of this repository, and its last commit.
func origin(t *testing.T) (address, commit string) {
	here := shell{t: t, env: newShell(t).env}
	return fileURL(here.run("git", "rev-parse", "--show-toplevel")), here.run("git", "rev-parse", "HEAD")
}

var installing sync.Once

// installed returns the path of a program whose checkout no longer exists.
func installed(t *testing.T) string {
	t.Helper()
	installing.Do(func() {
		s := newShell(t)
		address, _ := origin(t)
		s.run("git", "clone", "--quiet", address, "airlock")
		checkout := s.in("airlock").with("GOBIN="+scratch, "GOFLAGS=-buildvcs=true")
		checkout.run("go", "install", "./cmd/airlock")
		if err := os.RemoveAll(checkout.dir); err != nil {
			t.Fatal(err)
		}
	})
	program, err := exec.LookPath(filepath.Join(scratch, "airlock"))
	if err != nil {
		t.Fatalf("the installation failed: %v", err)
	}
	return program
}
