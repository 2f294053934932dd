package shell

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/workspace"
	"github.com/airlock/airlock/internal/limittest"
)

func TestLimitsAtTheirEdge(t *testing.T) {
	if err := Available(); err != nil {
		t.Skip(err) // In CI, the package's other tests fail on this.
	}
	open := func(options Options) *Tool {
		ws, err := workspace.Open(t.TempDir(), workspace.Options{})
		if err != nil {
			t.Fatal(err)
		}
		tool, err := New(ws, options)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _, _ = tool.Close(), ws.Close() })
		return tool
	}
	grants := host.Grants{{{Tool: "Bash"}}}
	run := func(options Options, format string, n int) any {
		args, _ := json.Marshal(map[string]string{"command": fmt.Sprintf(format, n)})
		output, err := open(options).Call(t.Context(), host.Call{Args: args, Grants: grants, Scope: grants.Scope("Bash")})
		return limittest.Outcome(output.Text+string(output.Data), err)
	}
	defaults := open(Options{}).limits
	limittest.Pin(t, "bash.timeout", defaults.Timeout)
	limittest.Pin(t, "bash.memory", defaults.Memory)
	limittest.Pin(t, "bash.processes", defaults.Processes)
	limittest.Pin(t, "bash.caches", maxCaches)
	const low = 64 << 10
	limittest.Edge(t, "bash.output", func(n int) any { return run(Options{}, "head -c %d /dev/zero", n) }, "1 of 32769 bytes of output dropped")
	limittest.Lowered(t, "bash.file", defaults.FileSize, func(excess int) any {
		return run(Options{FileSize: low}, "head -c %d /dev/zero > a", low+excess)
	}, "a file can hold at most 64KiB", `"exit_code":153`)
	limittest.Lowered(t, "bash.disk", defaults.Disk, func(excess int) any {
		return run(Options{Disk: low}, "head -c %d /dev/zero > a", low+excess)
	}, `"stopped":"disk"`)
	// The shell itself is the process, and the memory, that passes each of these.
	for stopped, outcome := range map[string]any{
		"processes": run(Options{Processes: 10}, "for i in {1..%d}; do sleep 60 & done; wait", 10),
		"memory":    run(Options{Memory: 16 << 20}, "head -c %d /dev/zero > /tmp/a; sleep 60", 16<<20),
	} {
		if !strings.Contains(fmt.Sprint(outcome), `"stopped":"`+stopped) {
			t.Errorf("just above the limit on %s: %v", stopped, outcome)
		}
	}
	limittest.Edge(t, "bash.mounted", func(n int) any {
		mount := t.TempDir()
		for i := range n {
			// Links need no mount each, which would take seconds.
			if err := os.Symlink("a", filepath.Join(mount, fmt.Sprint(i))); err != nil {
				return err
			}
		}
		return run(Options{Mounts: []string{mount}, Exclude: []string{filepath.Join(mount, "hidden")}}, "exit %d", 0)
	}, "more than 1000 names")
	if help, _ := exec.CommandContext(t.Context(), "bwrap", "--help").Output(); !bytes.Contains(help, []byte("--size")) {
		t.Skip("this bubblewrap cannot size temporary folders")
	}
	limittest.Lowered(t, "bash.temp", defaults.Temp, func(excess int) any {
		return run(Options{Temp: low}, "head -c %d /dev/zero > /tmp/a", low+excess)
	}, "No space left")
}
