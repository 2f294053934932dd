//go:build unix

package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/airlock/airlock/host"
)

func TestARefusedMoveLosesNothing(t *testing.T) {
	const held = "possibly the source"
	start := files{"src/a": "a", "src/b": "b", "src/d/x": "x", "src/d/.env": "s"}
	for script, discarded := range map[string]files{
		"mv src/a a":                                  {"a": "outside", "src/a": held},
		"mv src/a a; echo more >> a":                  {"a": "outside", "src/a": held},
		"mkdir out; mv src/a out":                     {"out": "outside", "src/a": held},
		"mv src/a src/AGENTS.md":                      {"src/AGENTS.md": "guarded", "src/a": held},
		"mv src/a a; mv src/b src/a":                  {"a": "outside", "src/a": held, "src/b": held},
		"mv src/a a; mkdir src/a; mv a src/a/HEAD":    {"src/a/HEAD": "guarded", "src/a": held},
		"mv src/a a; mkdir src/a; echo 1 > src/a/new": {"a": "outside", "src/a": held, "src/a/new": "not removed"},
		"mv src/d/x x; rm -r src/d; mv x src/d":       {"src/d": "it is", "src/d/x": held},
	} {
		inBothModes(t, start, func(f *fixture) {
			f.grant("Read", "Write(src/**)")
			f.runs(script, nil, discarded)
			f.changed()
			f.holds(f.dir, start)
			f.grant("Read")
			f.views(files{"src/a": "a", "src/b": "b", "src/d/x": "x"})
		})
	}
}

func TestAMovePastTheQuotaLosesNothing(t *testing.T) {
	big := strings.Repeat("x", 300<<10)
	f := newFixture(t, files{"data/1": big, "data/2": big})
	f.reopen(Options{MaxWritten: 500 << 10})
	f.runs("mv data assets", []string{"assets/1"}, files{"assets/2": "MaxWritten", "data": "source", "data/1": "source", "data/2": "source"})
	f.holds(f.dir, files{"data/1": big, "data/2": big, "assets/1": big})
}

func TestAStoppedCommandChangesNothing(t *testing.T) {
	stop := errors.New("stopped")
	for _, how := range []string{"error", "context", "meter", "context while judging"} {
		t.Run(how, func(t *testing.T) {
			start := files{"a": "whole", "b": "1"}
			f := newFixture(t, start)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			ran, want := false, context.Canceled
			meter := func(int64) error {
				if ran && how == "meter" {
					want = stop
					return stop
				} else if ran {
					cancel()
				}
				return nil
			}
			outcome, err := f.workspace.Stage(ctx, host.Call{Grants: f.grants, Meter: meter}, func(v View) error {
				f.script(v, ": > a; rm b; seq 9000 > c")
				switch ran = true; how {
				case "error":
					want = stop
					return stop
				case "context":
					cancel()
				}
				return nil
			})
			if !errors.Is(err, want) || outcome.Applied != nil || f.workspace.written.used != 0 {
				t.Errorf("got %q and %v", outcome, err)
			}
			f.holds(f.dir, start)
			f.views(start)
		})
	}
}

func TestMatchingACommandsNamesIsCharged(t *testing.T) {
	f := newFixture(t, nil)
	grants := []string{"Read"}
	for i := range 20 {
		grants = append(grants, fmt.Sprintf("Write(**/*%s%s%d*)", strings.Repeat("a", 60), strings.Repeat("{b,c}", 8), i))
	}
	f.narrow(grants...)
	const fuel = 10 << 20
	spent, empty := int64(0), errors.New("out of fuel")
	meter := func(units int64) error {
		if spent += units; spent > fuel {
			return empty
		}
		return nil
	}
	_, err := f.workspace.Stage(t.Context(), host.Call{Grants: f.grants, Meter: meter}, func(v View) error {
		f.script(v, "for i in $(seq 100); do : > "+strings.Repeat("a", 240)+"$i; done")
		return nil
	})
	if !errors.Is(err, empty) || spent > fuel+1<<20 {
		t.Errorf("got %v after %d units", err, spent)
	}
}

func TestChangesAndPatchWaitForACommand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, nil)
		f.reopen(Options{Propose: true})
		// The test holds the turn as a command would.
		f.must(f.workspace.stage.turn.Acquire(t.Context(), 1))
		var changes []string
		var patch []byte
		go func() { changes = f.workspace.Changes() }()
		go func() { patch, _ = f.workspace.Patch() }()
		synctest.Wait()
		f.ok("Write", writeOf("a", "late\n"))
		f.workspace.stage.turn.Release(1)
		synctest.Wait()
		if !slices.Equal(changes, []string{"a"}) || !strings.Contains(string(patch), "+late") {
			t.Errorf("got %q and %q", changes, patch)
		}
	})
}

func TestPrivateFilesStayPrivate(t *testing.T) {
	f := newFixture(t, files{"a": "a", "b": "b", "open": "1"})
	f.must(errors.Join(os.Chmod(f.native("a"), 0o600), os.Chmod(f.native("b"), 0o700)))
	f.runs("mv a moved; mv b open; umask 077; echo 1 > made", []string{"a", "b", "made", "moved", "open"}, nil)
	for name, want := range map[string]os.FileMode{"moved": 0o600, "made": 0o600, "open": 0o700} {
		info, err := os.Stat(f.native(name))
		if f.must(err); info.Mode() != want {
			t.Errorf("%s has the mode %v, want %v", name, info.Mode(), want)
		}
	}
}

func TestLeftoversCannotPileUp(t *testing.T) {
	f := newFixture(t, nil)
	f.reopen(Options{MaxViewSize: 64 << 10})
	f.grant("Read")
	f.runs("head -c 60000 /dev/zero > a", nil, files{"a": "later commands"})
	f.runs("head -c 60000 /dev/zero > b", nil, files{"b": "MaxViewSize"})
	f.runs("test -e a -a ! -e b; : > c", nil, files{"c": "MaxViewSize"})
}

func TestOutwardLinksAreKeptButNeverFollowed(t *testing.T) {
	inBothModes(t, files{"bin/a": "1"}, func(f *fixture) {
		f.link(files{"bin/far": f.outside, "bin/near": "far"})
		f.runs(fmt.Sprintf(`test "$(readlink bin/far)" = '%s'; test "$(readlink bin/near)" = far`, f.outside), nil, nil)
		f.runs("rm bin/far bin/near; mkdir bin/far; echo 1 > bin/far/private.txt", nil,
			files{"bin/far": "a link", "bin/near": "a link", "bin/far/private.txt": "not shown"})
		f.views(files{"bin/a": "1"})
		f.changed()
		f.holds(f.outside, files{"private.txt": "needle outside\n"})
	})
}

func TestCommandsObeyTheRulesForContent(t *testing.T) {
	start := files{"config": "key=hunter2-hunter2\n", "run": "echo\n"}
	f := newFixture(t, start)
	f.reopen(Options{Secrets: []string{"hunter2-hunter2"}})
	f.runs(`base64 config > copy; echo 'key=[redacted]' > config; printf '\0' >> run`, nil,
		files{"copy": "gain a secret", "config": "[redacted]", "run": "binary"})
	f.holds(f.dir, start)
}
