package shell_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host/shell"
	"github.com/airlock/airlock/host/workspace"
)

func TestAFailingCommandIsAnOrdinaryReply(t *testing.T) {
	f := newFixture(t, shell.Options{}, "Bash")
	output := f.run(`pwd; cat; echo two >&2; printf 'a\377b\0c'; exit 3`)
	if want := "/workspace\ntwo\na\uFFFDb\uFFFDc\n[exit code 3]"; output.Text != want {
		t.Errorf("got %q, want %q", output.Text, want)
	}
	if string(output.Data) != `{"exit_code":3}` || output.Truncated || output.Sources != nil {
		t.Errorf("got %+v", output)
	}
}

func TestBadArguments(t *testing.T) {
	f := newFixture(t, shell.Options{}, "Bash")
	for _, args := range []map[string]any{
		{}, {"command": 1}, {"command": "a\x00"}, {"command": "true", "timeout": -1}, {"command": "true", "run_in_background": true},
	} {
		_, err := f.try(t.Context(), args)
		_ = refusal(t, err, abi.BadRequest)
	}
}

func TestADeniedCommandHasNoEffect(t *testing.T) {
	f := newFixture(t, shell.Options{}, "Bash(touch allowed)", "Bash(echo:*)", "Read", "Write")
	for _, rest := range []string{
		"; touch denied", " && touch denied", "\ntouch denied", " | touch denied", " & touch denied", " denied",
		"; echo $(touch denied)", "; echo `touch denied`", "; echo <(touch denied)", "; echo x > denied",
		`; t"ou"ch denied`, `; echo \'; touch denied #'`, "; echo() { touch denied; }; echo",
	} {
		_, err := f.try(t.Context(), map[string]any{"command": "touch allowed" + rest})
		if refusal(t, err, abi.Denied).Grant == "" || f.content("allowed") != "missing" || f.content("denied") != "missing" {
			t.Fatalf("%q had an effect, or named no grant: %v", rest, err)
		}
	}
	contains(t, f.succeeds("touch allowed && echo '; touch denied' 2>&1"), "; touch denied\n", "[changes kept: allowed]")
}

func TestGrantedBuiltinsRunNoCode(t *testing.T) {
	f := newFixture(t, shell.Options{}, "Bash(test:*)", "Bash(printf:*)", "Bash([:*)", "Read", "Write")
	output := f.run(`test -v 'a[$(touch out)]'; [ -v 'a[$(touch out)]' ]; printf -v 'a[$(touch out)]' x; [ 1 = 1 ] && printf '<%s>' ok`)
	contains(t, output.Text, "<ok>")
	if f.content("out") != "missing" {
		t.Error("a subscript was evaluated")
	}
}

func TestCdStaysInTheWorkspace(t *testing.T) {
	f := newFixture(t, shell.Options{}, "Bash(pwd)", "Bash(ln:*)", "Read")
	write(t, f.dir, "a b/file", "")
	contains(t, f.succeeds(`cd 'a b' && pwd && cd .. && pwd`), "/workspace/a b\n/workspace\n")
	f.fails("ln -s /usr link; cd link; pwd", "outside the workspace")
	f.fails("cd missing; cd ..; pwd", "outside the workspace")
}

func TestWithoutBubblewrapNothingRuns(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the paths and scripts here are Linux's")
	}
	dir, marker := t.TempDir(), filepath.Join(t.TempDir(), "ran")
	for path, why := range map[string]string{
		filepath.Join(t.TempDir(), "bwrap"):                     "is not at",
		write(t, t.TempDir(), "bwrap", "#!/bin/sh\nexit 1"):     "does not work here",
		write(t, t.TempDir(), "bwrap", "#!/bin/sh\nexit 0"):     "does not work here",
		write(t, dir, "bwrap", "#!/bin/sh\necho ran > "+marker): "lies in the workspace",
	} {
		f := openFixture(t, dir, shell.Options{Bubblewrap: path}, "Bash")
		_, err := f.try(t.Context(), map[string]any{"command": "echo ran > " + marker})
		contains(t, refusal(t, err, abi.Unsupported).Message, why, "apt install bubblewrap")
	}
	if _, err := os.Stat(marker); err == nil {
		t.Error("something ran outside the sandbox")
	}
}

func TestBubblewrapIsNotTakenFromPath(t *testing.T) {
	needSandbox(t)
	dir := t.TempDir()
	write(t, dir, "bwrap", "#!/bin/sh\nexit 1")
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	needSandbox(t)
	lacks(t, openFixture(t, dir, shell.Options{}, "Bash").succeeds("echo $PATH"), dir)
}

func TestBadOptions(t *testing.T) {
	needSandbox(t)
	dir, home := t.TempDir(), t.TempDir()
	must(t, os.Symlink(t.TempDir(), filepath.Join(dir, "link")))
	ws, err := workspace.Open(dir, workspace.Options{})
	must(t, err)
	defer func() { must(t, ws.Close()) }()
	for _, c := range []struct {
		options shell.Options
		why     string
	}{
		{shell.Options{Memory: -1}, "negative"},
		{shell.Options{Mounts: []string{filepath.Join(home, "none")}}, "no such file"},
		{shell.Options{Mounts: []string{dir}}, "lies in the workspace"},
		{shell.Options{Mounts: []string{filepath.Join(dir, "link")}}, "lies in the workspace"},
		{shell.Options{Mounts: []string{home}, Exclude: []string{home}}, "excluded"},
		{shell.Options{Mounts: []string{"/"}}, "has its own /"},
		{shell.Options{Mounts: []string{"/proc"}}, "has its own /proc"},
		{shell.Options{Path: []string{home}}, "cannot be on PATH"},
		{shell.Options{Env: []string{"TOKEN=hunter2"}}, "name alone"},
		{shell.Options{Env: []string{"HOME"}}, "sets its own"},
		{shell.Options{Bubblewrap: "bwrap"}, "absolute"},
	} {
		if _, err := shell.New(ws, c.options); err == nil || !strings.Contains(err.Error(), c.why) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: got %v, want %q", c.options, err, c.why)
		}
	}
}

func TestOnlyEqualsShareACache(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	f := newFixture(t, shell.Options{}, "Bash", "Read")
	f.succeeds(`cd $XDG_CACHE_HOME; mkdir locked; touch locked/note; chmod 500 locked; touch /tmp/note ~/note`)
	f.succeeds(`test -e $XDG_CACHE_HOME/locked/note -a ! -e /tmp/note -a ! -e ~/note`)
	f.grant("Bash")
	f.succeeds(`test ! -e $XDG_CACHE_HOME/locked`)
	f.grant("Bash", "Read")
	for _, run := range []string{"a", "b", "c", "d"} {
		f.call.Run = run
		f.succeeds(`test ! -e $XDG_CACHE_HOME/locked`)
	}
	pattern := filepath.Join(temp, "airlock-stage-*", "spare", "cache-*")
	if kept, _ := filepath.Glob(pattern); len(kept) != 4 {
		t.Errorf("%d caches are kept, want 4", len(kept))
	}
	must(t, f.tool.Close())
	if _, err := f.try(t.Context(), map[string]any{"command": "true"}); err == nil {
		t.Error("a closed tool ran a command")
	}
	if left, _ := filepath.Glob(pattern); len(left) > 0 {
		t.Errorf("Close left %q", left)
	}
}

func TestConcurrentCalls(t *testing.T) {
	f := newFixture(t, shell.Options{}, "Bash", "Read", "Write", "Edit")
	var calls sync.WaitGroup
	for range 4 {
		calls.Go(func() {
			if _, err := f.try(t.Context(), map[string]any{"command": "echo x >> log"}); err != nil {
				t.Error(err)
			}
		})
	}
	calls.Wait()
	if got := f.content("log"); got != "x\nx\nx\nx\n" {
		t.Errorf("got %q", got)
	}
}
