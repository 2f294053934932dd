package shell_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/shell"
	"github.com/airlock/airlock/host/workspace"
)

func TestBashOverASet(t *testing.T) {
	needSandbox(t)
	// Both workspaces lie in a folder that commands are shown.
	top := t.TempDir()
	dirs := map[string]string{"a": filepath.Join(top, "a"), "b": filepath.Join(top, "b")}
	for name, dir := range dirs {
		must(t, os.Mkdir(dir, 0o755))
		must(t, os.WriteFile(filepath.Join(dir, "name"), []byte("this is "+name), 0o644))
		must(t, os.Symlink(filepath.Join(dir, "name"), filepath.Join(dir, "link")))
	}
	set, err := workspace.OpenSet(dirs, workspace.SetOptions{
		Run: func(context.Context, string) (time.Time, bool, error) { return time.Now(), true, nil },
	})
	must(t, err)
	t.Cleanup(func() { must(t, set.Close()) })
	bash, err := shell.ForSet(set, shell.Options{Mounts: []string{top}})
	must(t, err)
	grants := host.Grants{{{Tool: "Bash"}, {Tool: "Read"}}}
	try := func(run, name, command string) (host.Output, error) {
		args, _ := json.Marshal(map[string]string{"command": command})
		return bash.Call(t.Context(), host.Call{Run: run, Workspace: name, Args: args, Grants: grants, Scope: grants.Scope("Bash")})
	}
	run := func(run, name, command string) string {
		output, err := try(run, name, command)
		must(t, err)
		return output.Text
	}

	const leftovers = "cat built $XDG_CACHE_HOME/note"
	contains(t, run("1", "a", "cat name; echo secret-1 > built; echo secret-2 > $XDG_CACHE_HOME/note"), "this is a")
	lacks(t, run("2", "a", leftovers), "secret-")
	contains(t, run("1", "a", leftovers), "secret-1\nsecret-2")
	contains(t, run("3", "b", "cat name"), "this is b")
	lacks(t, run("3", "b", "cat "+dirs["a"]+"/name"), "this is a")
	lacks(t, run("3", "b", "pwd; readlink link"), dirs["b"])

	if _, err := try("4", "", "true"); !errors.Is(err, abi.Unsupported) || !strings.Contains(err.Error(), "no workspace") {
		t.Errorf("with no workspace: %v", err)
	}
	t.Setenv("TMPDIR", filepath.Join(top, "tmp"))
	if _, err := shell.ForSet(set, shell.Options{Mounts: []string{top}}); err == nil {
		t.Error("a mount shows the views of other runs")
	}
}
