package shell_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/host/shell"
)

func TestLimitsStopACommand(t *testing.T) {
	const hold = `perl -e '$x = "a"; $x x= 24 << 20; sleep 60'`
	for name, c := range map[string]struct {
		options        shell.Options
		command, limit string
	}{
		"time":             {shell.Options{Timeout: 200 * time.Millisecond}, "sleep 60", "timeout"},
		"summed memory":    {shell.Options{Memory: 64 << 20}, "for i in 1 2 3 4; do " + hold + " & done; wait", "memory"},
		"temporary files":  {shell.Options{Memory: 16 << 20}, "head -c 24M /dev/zero > /tmp/a; sleep 60", "memory"},
		"processes":        {shell.Options{Processes: 10}, "for i in {1..15}; do sleep 60 & done; wait", "processes"},
		"files":            {shell.Options{Disk: 1 << 20}, "head -c 2M /dev/zero > a; sleep 60", "disk"},
		"files at the end": {shell.Options{Disk: 1 << 20}, "head -c 2M /dev/zero > $XDG_CACHE_HOME/a", "disk"},
		"empty files":      {shell.Options{Disk: 1 << 20}, "touch {1..300}; sleep 60", "disk"},
		"deleted files":    {shell.Options{Disk: 1 << 20}, "exec > a; rm a; head -c 2M /dev/zero; sleep 60", "disk"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, c.options, "Bash")
			output := f.run(c.command)
			if want := fmt.Sprintf(`{"exit_code":137,"stopped":%q}`, c.limit); string(output.Data) != want {
				t.Errorf("got %s, want %s", output.Data, want)
			}
			contains(t, output.Text, "[stopped: the command ")
		})
	}
}

func TestForksAreNotChargedTwiceForSharedMemory(t *testing.T) {
	f := newFixture(t, shell.Options{Memory: 64 << 20}, "Bash")
	f.succeeds(`perl -e '$x = "a"; $x x= 24 << 20; fork; fork; select undef, undef, undef, 0.3; 1 while wait > 0'`)
}

func TestTheKernelBoundsFiles(t *testing.T) {
	f := newFixture(t, shell.Options{FileSize: 64 << 10}, "Bash")
	f.fails("ulimit -f unlimited; head -c 1M /dev/zero > a", "a file can hold at most 64KiB")
	if !strings.Contains(onHost(t, ".", "bwrap", "--help"), "--size") {
		t.Skip("this bubblewrap cannot size temporary folders")
	}
	f = newFixture(t, shell.Options{Temp: 64 << 10}, "Bash")
	for _, dir := range []string{"/tmp", "~", "/dev/shm"} {
		f.fails("head -c 1M /dev/zero > "+dir+"/a", "No space left")
	}
}

func TestTheArgumentOnlyLowersTheTimeout(t *testing.T) {
	f := newFixture(t, shell.Options{Timeout: 300 * time.Millisecond}, "Bash")
	for asked, want := range map[float64]string{50: "more than 50ms", 1e300: "more than 300ms"} {
		output, err := f.try(t.Context(), map[string]any{"command": "sleep 60", "timeout": asked})
		must(t, err)
		contains(t, output.Text, want)
	}
}

func TestLongOutputKeepsItsHeadAndTail(t *testing.T) {
	f := newFixture(t, shell.Options{Output: 16}, "Bash")
	output := f.run("printf 'first..é'; head -c 1000000 /dev/zero; printf 'é...last'")
	if want := "first..\n[… 1000004 of 1000018 bytes of output dropped …]\n...last\n[exit code 0]"; output.Text != want || !output.Truncated {
		t.Errorf("got %q (truncated: %t), want %q", output.Text, output.Truncated, want)
	}
	if output := f.run("printf '1234567é1234567'"); output.Truncated || !strings.HasPrefix(output.Text, "1234567é1234567\n") {
		t.Errorf("output that just fits became %q", output.Text)
	}
}

func TestTheMeterEndsOutputAndIdling(t *testing.T) {
	spent := errors.New("no fuel is left")
	for _, command := range []string{"yes", "sleep 60"} {
		f := newFixture(t, shell.Options{}, "Bash")
		left := int64(20e6)
		f.call.Meter = func(units int64) error {
			if left -= units; left < 0 {
				return spent
			}
			return nil
		}
		if _, err := f.try(t.Context(), map[string]any{"command": command}); !errors.Is(err, spent) {
			t.Errorf("%s: got %v", command, err)
		}
	}
}

// running counts the host's processes that have this name.
func running(name string) (count int) {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		if line, _ := os.ReadFile(path); strings.HasPrefix(string(line), name+"\x00") {
			count++
		}
	}
	return count
}

func TestNoProcessOutlivesItsCall(t *testing.T) {
	f := newFixture(t, shell.Options{}, "Bash")
	name := fmt.Sprintf("airlock-test-%d", os.Getpid())
	detach := fmt.Sprintf(`setsid bash -c 'trap "" TERM HUP; exec -a %[1]s bash -c "touch /tmp/up; sleep 60; true"' >/dev/null 2>&1 &
		until test -e /tmp/up; do sleep 0.01; done; `, name)

	f.succeeds(detach + "true")
	if n := running(name); n > 0 {
		t.Errorf("%d processes outlived an exit", n)
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f.call.Meter = func(int64) error {
		if running(name) > 0 {
			cancel()
		}
		return nil
	}
	if _, err := f.try(ctx, map[string]any{"command": detach + "sleep 60"}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if n := running(name); n > 0 {
		t.Errorf("%d processes outlived a cancel", n)
	}
}
