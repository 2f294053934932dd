//go:build unix

package workspace

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

func (f *fixture) stage(run func(View)) Outcome {
	f.Helper()
	outcome, err := f.workspace.Stage(f.Context(), host.Call{Grants: f.grants}, func(v View) error { run(v); return nil })
	f.must(err)
	return outcome
}

func (f *fixture) script(v View, script string) {
	f.Helper()
	if _, err := exec.LookPath("sh"); err != nil {
		f.Skip("this test needs sh")
	}
	command := exec.Command("sh", "-ec", script)
	command.Dir = v.Dir
	if output, err := command.CombinedOutput(); err != nil {
		f.Fatalf("%s: %v\n%s", script, err, output)
	}
}

// runs checks a script's outcome. Each discarded path is given with part of its reason.
func (f *fixture) runs(script string, applied []string, discarded files) {
	f.Helper()
	got := f.stage(func(v View) { f.script(v, script) })
	unexpected := func(d Discard) bool { return discarded[d.Path] == "" || !strings.Contains(d.Reason, discarded[d.Path]) }
	paths := slices.CompactFunc(slices.Clone(got.Discarded), func(a, b Discard) bool { return a.Path == b.Path })
	if !slices.Equal(got.Applied, applied) || len(paths) != len(discarded) || slices.ContainsFunc(got.Discarded, unexpected) {
		f.Errorf("%s:\n got %.200q\nwant %q and %.200q", script, got, applied, discarded)
	}
}

func (f *fixture) views(want files) {
	f.Helper()
	if outcome := f.stage(func(v View) { f.holds(v.Dir, want) }); outcome.Applied != nil || outcome.Discarded != nil {
		f.Errorf("only looking gave %q", outcome)
	}
}

func TestViewHoldsWhatMayBeRead(t *testing.T) {
	key := "\n-----BEGIN RSA PRIVATE KEY-----\n"
	f := newFixture(t, files{"src/a": "a", "src/.env": "s", "src/notes": key, "docs/deep/b": "b", "home/c": "c", "src/sub/.git/config": "s"})
	f.link(files{"src/in": f.native("src/a"), "src/out": "../../outside", "src/secret": ".env", "src/stray": "../docs/deep/b"})
	f.reopen(Options{Exclude: []string{f.native("home")}})
	f.views(files{"src/a": "a", "docs/deep/b": "b"})
	f.grant("Read", "Read(src/.env)", "Read(src/notes)")
	f.views(files{"src/a": "a", "src/.env": "s", "src/notes": key, "docs/deep/b": "b"})
	f.grant("Read(src)", "Read(**/*.md)")
	f.runs(`test "$(echo $(find . | sort))" = ". ./src ./src/a ./src/in ./src/sub"; test "$(readlink src/in)" = a`, nil, nil)
	f.grant("Bash")
	f.views(files{})
}

func TestViewIsKeptAndUpdated(t *testing.T) {
	inBothModes(t, files{"same": "x", "edited": "1", "outside": "1", "gone/a": "x"}, func(f *fixture) {
		past := time.Unix(1e9, 0)
		f.must(os.Chtimes(f.native("same"), past, past))
		stat := func() (info os.FileInfo) {
			f.stage(func(v View) { info, _ = os.Stat(filepath.Join(v.Dir, "same")) })
			return info
		}
		first := stat()
		f.ok("Edit", editOf("edited", "1", "2"))
		f.ok("Write", writeOf("new/b", "b"))
		f.write(files{"outside": "2"})
		f.must(os.RemoveAll(f.native("gone")))
		f.views(files{"same": "x", "edited": "2", "outside": "2", "new/b": "b"})
		original, err := os.Stat(f.native("same"))
		f.must(err)
		if stampOf(stat()) != stampOf(first) || !first.ModTime().Equal(past) || os.SameFile(first, original) {
			f.Error("an unchanged file was copied again, lost its time, or is a hard link")
		}
	})
}

func TestOnlyGrantedChangesLeaveTheView(t *testing.T) {
	start := files{"src/a": "1", "src/b": "1", "docs/c": "1", "docs/d": "1", "e": "1", "src/.env": "s", "src/hidden/f": "s"}
	inBothModes(t, start, func(f *fixture) {
		f.link(files{"src/door": "hidden"})
		f.grant("Read(src/*)", "Read(docs)", "Read(e)", "Write(src)", "Edit(docs)")
		f.runs(`for f in src/a docs/c e src/new docs/new src/.env src/.mcp.json; do printf 2 > $f; done; rm src/b docs/d
			mkdir -p src/hidden src/door src/.git build/deep; printf 2 | tee src/hidden/f src/door/f src/.git/x build/deep/x build/y
			ln -s a src/link; mkfifo src/pipe`,
			[]string{"docs/c", "src/a", "src/new"},
			files{
				"e": "undone", "docs/new": "later commands", "docs/d": "not removed", "src/.env": "protected", "src/.mcp.json": "guarded",
				"src/hidden/f": "not shown", "src/door/f": "not shown", "src/.git": "part of .git", "build": "later commands",
				"src/b": "possibly the source", "src/link": "a link", "src/pipe": "named pipe",
			})
		f.runs("rm src/b", []string{"src/b"}, nil)
		f.changed("docs/c", "src/a", "src/b", "src/new")
		f.runs(`test "$(cat e docs/d src/a build/y)" = 1122; test ! -e src/pipe; test ! -e src/b`, nil, nil)
		f.grant("Read", "Read(src/.env)")
		f.views(files{"src/a": "2", "src/new": "2", "docs/c": "2", "docs/d": "1", "e": "1", "src/.env": "s", "src/hidden/f": "s"})
		f.fails("Read", file("src/link"), abi.NotFound, "")
	})
}

func TestCommandsCannotHideOrRedirectAChange(t *testing.T) {
	inBothModes(t, files{"a": "one\ntwo\n", "b": "1", "c": "1", "folder/private.txt": "1"}, func(f *fixture) {
		f.runs(`cp -p a ref; printf 'one\nTWO\n' > a; touch -r ref a; rm ref; chmod u+s c`, []string{"a"}, files{"c": "permissions"})
		f.cites("Read", file("a"), lineOfA(1, "one\n"))
		f.grant("Read", "Edit")
		f.runs(fmt.Sprintf(`rm -r b folder; ln -s '%[1]s/private.txt' b; ln -s '%[1]s' folder`, f.outside),
			nil, files{"b": "a link", "folder": "it is", "folder/private.txt": "not removed"})
		f.views(files{"a": "one\nTWO\n", "b": "1", "c": "1", "folder/private.txt": "1"})
		f.holds(f.outside, files{"private.txt": "needle outside\n"})
	})
}

func TestChangesMadeMeanwhileSurvive(t *testing.T) {
	f := newFixture(t, files{"a": "1", "b": "1", "c": "1"})
	outcome := f.stage(func(v View) {
		f.script(v, "printf 2 | tee a c new; rm b")
		f.write(files{"a": "3", "b": "3", "new": "3"})
		f.ok("Edit", editOf("c", "1", "3"))
	})
	if outcome.Applied != nil || len(outcome.Discarded) != 4 {
		t.Errorf("got %q", outcome)
	}
	f.views(files{"a": "3", "b": "3", "c": "3", "new": "3"})
}

func TestHostileViewsAreReadBackAndRemoved(t *testing.T) {
	f := newFixture(t, files{"a": "1"})
	f.reopen(Options{MaxViewSize: 2 << 20})
	tooDeep := strings.Repeat("d/", maxDepth) + "d"
	f.runs(`mkdir -p locked/in `+strings.Repeat("d/", 400)+`; printf 1 > locked/in/b; dd of=sparse bs=1 seek=100000000000 count=0
		chmod 0 locked/in/b locked/in `+tooDeep+` locked .`,
		[]string{"locked/in/b"}, files{"sparse": "MaxViewSize", tooDeep: "too deep"})

	var dir string
	_, err := f.workspace.Stage(t.Context(), host.Call{Grants: f.grants}, func(v View) error {
		dir = v.Dir
		f.script(v, "printf 2 > a; mkdir many; cd many; touch $(seq 600); chmod 0 .")
		return nil
	})
	if !errors.Is(err, abi.TooLarge) || !strings.Contains(err.Error(), "MaxViewSize") {
		t.Errorf("very many files gave %v", err)
	}
	f.views(files{"a": "1", "locked/in/b": "1"})

	f.write(files{"big": strings.Repeat("x", 2<<20)})
	never := func(View) error { return errors.New("the command ran") }
	if _, err := f.workspace.Stage(t.Context(), host.Call{Grants: f.grants}, never); !errors.Is(err, abi.TooLarge) {
		t.Errorf("a large workspace gave %v", err)
	}
	f.must(f.workspace.Close())
	if _, err := f.workspace.Stage(t.Context(), host.Call{Grants: f.grants}, never); !errors.Is(err, abi.ToolFailed) {
		t.Errorf("a closed workspace gave %v", err)
	}
	if _, err := os.Lstat(filepath.Dir(dir)); !isMissing(err) {
		t.Errorf("the stage is still there: %v", err)
	}
}

func TestTheStageIsNotPartOfTheWorkspace(t *testing.T) {
	f := newFixture(t, files{"tmp/a": "1"})
	t.Setenv("TMPDIR", f.native("tmp"))
	f.views(files{"tmp/a": "1"})
	f.views(files{"tmp/a": "1"})
	if listed := dataOf[globData](f, f.ok("Glob", object{"pattern": "**"})); len(listed.Files) != 1 {
		t.Errorf("Glob lists %v", listed.Files)
	}
}
