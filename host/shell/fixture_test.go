package shell_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/shell"
	"github.com/airlock/airlock/host/workspace"
)

var available = sync.OnceValue(shell.Available)

func needSandbox(t *testing.T) {
	t.Helper()
	if err := available(); err != nil {
		if os.Getenv("CI") != "" && runtime.GOOS == "linux" {
			t.Fatal(err)
		}
		t.Skip(err)
	}
}

// A fixture is an agent with a shell over a real folder.
type fixture struct {
	t    *testing.T
	dir  string
	tool *shell.Tool
	call host.Call
}

func newFixture(t *testing.T, options shell.Options, grants ...string) *fixture {
	t.Helper()
	needSandbox(t)
	return openFixture(t, t.TempDir(), options, grants...)
}

func openFixture(t *testing.T, dir string, options shell.Options, grants ...string) *fixture {
	t.Helper()
	ws, err := workspace.Open(dir, workspace.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, ws.Close()) })
	tool, err := shell.New(ws, options)
	must(t, err)
	t.Cleanup(func() { must(t, tool.Close()) })
	f := &fixture{t: t, dir: dir, tool: tool}
	f.grant(grants...)
	return f
}

func (f *fixture) grant(texts ...string) {
	list, err := host.ParseGrants(texts)
	must(f.t, err)
	f.call.Grants = host.Grants{list}
	f.call.Scope = f.call.Grants.Scope("Bash")
}

func (f *fixture) try(ctx context.Context, args map[string]any) (host.Output, error) {
	call := f.call
	call.Args, _ = json.Marshal(args)
	return f.tool.Call(ctx, call)
}

func (f *fixture) run(command string) host.Output {
	f.t.Helper()
	output, err := f.try(f.t.Context(), map[string]any{"command": command})
	must(f.t, err)
	return output
}

// succeeds returns the text of a command that must exit with 0.
func (f *fixture) succeeds(command string) string {
	f.t.Helper()
	output := f.run(command)
	if string(output.Data) != `{"exit_code":0}` {
		f.t.Fatalf("%s\ngave %s", command, output.Text)
	}
	return output.Text
}

// fails runs a command that must fail, and say why.
func (f *fixture) fails(command, why string) {
	f.t.Helper()
	if output := f.run(command); string(output.Data) == `{"exit_code":0}` || !strings.Contains(output.Text, why) {
		f.t.Errorf("%s\ngave %s\nwant a failure with %q", command, output.Text, why)
	}
}

// content returns a file of the real workspace, or "missing".
func (f *fixture) content(name string) string {
	data, err := os.ReadFile(filepath.Join(f.dir, name))
	if errors.Is(err, os.ErrNotExist) {
		return "missing"
	}
	must(f.t, err)
	return string(data)
}

func write(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o755))
	return path
}

func onHost(t *testing.T, dir string, command ...string) string {
	t.Helper()
	if _, err := exec.LookPath(command[0]); err != nil && os.Getenv("CI") == "" {
		t.Skipf("this test needs %s", command[0])
	}
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir = dir
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%q: %v", command, err)
	}
	return strings.TrimSpace(string(output))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%.2000s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%.2000s", part, text)
		}
	}
}

func refusal(t *testing.T, err error, code abi.Code) *abi.Error {
	t.Helper()
	refused, ok := errors.AsType[*abi.Error](err)
	if !ok || refused.Code != code {
		t.Fatalf("got %v, want %s", err, code)
	}
	return refused
}
