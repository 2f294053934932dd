package workspace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/airlock/airlock/abi"
)

func TestEveryToolSeesAWrite(t *testing.T) {
	start := files{"a.txt": "old\n", "src/b.txt": "b\n"}
	inBothModes(t, start, func(f *fixture) {
		f.ok("Write", writeOf("a.txt", "needle\n"))
		f.ok("Write", writeOf(f.native("src/new/deep/c.txt"), "needle too"))
		f.ok("Write", writeOf("src/b.txt", "b\n"))
		f.reads("a.txt", "needle\n")
		f.shows("Glob", object{"pattern": "**"}, "a.txt\nsrc/b.txt\nsrc/new/deep/c.txt\n")
		f.shows("Grep", object{"pattern": "needle", "path": "src/new"}, "src/new/deep/c.txt\n")
		f.changed("a.txt", "src/new/deep/c.txt")
		f.fails("Write", writeOf("src/new", ""), abi.Unsupported, "a folder")
		f.fails("Write", writeOf("src/new/deep/c.txt/d", ""), abi.BadRequest, "below a file")
		f.fails("Write", writeOf(strings.Repeat("n", 256), ""), abi.BadRequest, "cannot store")
		f.fails("Write", file("a.txt"), abi.BadRequest, "content")
		if f.workspace.proposals != nil {
			f.holds(f.dir, start)
		} else {
			f.holds(f.dir, files{"a.txt": "needle\n", "src/b.txt": "b\n", "src/new/deep/c.txt": "needle too"})
		}
	})
}

func TestNoWayOutOfAWriteGrant(t *testing.T) {
	inBothModes(t, files{"src/a": "x", "docs/b": "x", "SRC2/c": "x"}, func(f *fixture) {
		private := filepath.Join(f.outside, "private.txt")
		f.link(files{
			"src/file": "../docs/b", "src/folder": "../docs", "src/dangling": "../docs/new", "src/out": "../../outside",
			"src/absolute": private, "src/round": "missing/../../docs/new", "src/far": "missing/../../../outside/new", "docs/in": "../src",
		})
		f.grant("Read", "Write(src/**)", "Edit(src/**)")
		before := f.tree(filepath.Dir(f.dir))
		for _, name := range []string{
			"docs/b", "src/../docs/b", "../outside/private.txt", "src/../../outside/new", private, f.native("docs/b"), "SRC/a", "src2/c",
			"src/file", "src/folder/b", "src/folder/new/c", "src/dangling", "src/out/private.txt", "src/out/new", "src/absolute",
			"src/round", "src/far", "docs/in/a",
		} {
			f.fails("Write", writeOf(name, "y"), abi.Denied, "")
			f.fails("Edit", editOf(name, "x", "y"), abi.Denied, "")
		}
		f.grant("*")
		f.narrow("Write(docs/**)")
		f.fails("Write", writeOf("src/a", "y"), abi.Denied, "outside what Write is granted")
		f.holds(filepath.Dir(f.dir), before)
		f.changed()
	})
}

func TestWriteKeepsLinksAndModes(t *testing.T) {
	f := newFixture(t, files{"script": "old", "locked": "old"})
	f.link(files{"alias": "script"})
	f.must(os.Link(filepath.Join(f.outside, "private.txt"), f.native("hard")))
	f.must(os.Chmod(f.native("script"), 0o750))
	f.must(os.Chmod(f.native("locked"), 0o444))
	before, err := os.Stat(f.native("script"))
	f.must(err)
	f.ok("Write", writeOf("alias", "new"))
	f.ok("Edit", editOf("hard", "outside", "inside"))
	f.fails("Write", writeOf("locked", "new"), abi.ToolFailed, "read-only")
	f.reads("script", "new")
	f.changed("hard", "script")
	f.holds(f.outside, files{"private.txt": "needle outside\n"})
	if after, err := os.Stat(f.native("script")); err != nil || after.Mode() != before.Mode() {
		t.Errorf("the mode was %v, and is now that of %v (%v)", before.Mode(), after, err)
	}
}

func TestGuardedPathsNeedNaming(t *testing.T) {
	key := "-----BEGIN PRIVATE KEY-----\n"
	f := newFixture(t, files{"notes": key, "wide": "\xFF\xFE" + strings.Join(strings.Split(key, ""), "\x00") + "\x00", "shared/agents/a.md": "x"})
	f.link(files{".airlock": "shared", "innocent": ".claude"})
	before := f.tree(f.dir)
	f.grant("Write", "Write(**)", "Write(.*)")
	for _, name := range []string{
		".git/hooks/pre-commit", ".git", "sub/.GIT/config", ".git./hooks/x", ".git /x", "GIT~1/hooks/x", ".g\u200cit/x", ".git::$INDEX_ALLOCATION/x",
		`a\.git\x`, ".claude/agents/a.md", ".Claude/settings.json", "CLAUDE~1/x", ".airlock/x", ".mcp.json", ".MCP.JSON.", "MCP~1.JSO", ".mcp.jſon",
		"docs/claude.md", ".github/workflows/ci.yml", ".env", ".ENV ", "a.pem:stream", ".ssh/authorized_keys", "notes", "wide", "innocent/x", "shared/agents/a.md",
	} {
		f.fails("Write", writeOf(name, "y"), abi.Denied, "")
	}
	f.narrow("Write(.claude/**)")
	f.fails("Write", writeOf(".claude/x", "y"), abi.Denied, "guarded")
	f.grant("Write(.git/**)", "Write(.claude/**)")
	f.fails("Write", writeOf(".git/hooks/pre-commit", "y"), abi.Denied, "guarded")
	f.fails("Write", writeOf(".claude/.env", "y"), abi.Denied, "guarded")
	f.holds(f.dir, before)

	for _, name := range []string{".git/hooks/pre-commit", ".claude/agents/[a].md", ".env", "notes", "shared/agents/a.md"} {
		f.grant("Write")
		_, err := f.call("Write", writeOf(name, "y"))
		denial, ok := errors.AsType[*abi.Error](err)
		if !ok {
			t.Fatalf("%s: %v", name, err)
		}
		f.grant(denial.Grant)
		f.ok("Write", writeOf(name, "y"))
	}
	f.grant("Write")
	for _, name := range []string{".gitignore", ".github/README.md", ".env.example", "hooks/a.js", "notes~1"} {
		f.ok("Write", writeOf(name, "y"))
	}
	f.reopen(Options{Propose: true})
	f.grant("Write(.git/x)")
	f.fails("Write", writeOf(".git/x", "y"), abi.Unsupported, "a patch cannot change")
}

func TestExcludedFoldersCannotBeWritten(t *testing.T) {
	f := newFixture(t, files{"home/a": "x"})
	f.link(files{"alias": "home", "pointer": "elsewhere"})
	f.reopen(Options{Exclude: []string{f.native("home"), f.native("later/home"), f.native("pointer")}})
	f.grant("Write", "Write(home/a)")
	for _, name := range []string{"home/a", "HOME/b", "alias/a", "later/home/a", "later/Home./a", "elsewhere/a"} {
		f.fails("Write", writeOf(name, "y"), abi.Denied, "excluded")
	}
	f.holds(f.dir, files{"home/a": "x"})
	if _, err := os.Lstat(f.native("elsewhere")); err == nil {
		t.Error("a denied call left a folder")
	}
}

func TestSwapsDuringAWriteGainNothing(t *testing.T) {
	// The meter is called between the checks and the write, among other times.
	for turn := 2; ; turn++ {
		f := newFixture(t, files{"src/private.txt": "x"})
		f.link(files{"link": f.outside})
		calls := 0
		_, err := f.callWith(t.Context(), func(int64) error {
			if calls++; calls == turn {
				f.must(os.Rename(f.native("src"), f.native("moved")))
				f.must(os.Rename(f.native("link"), f.native("src")))
			}
			return nil
		}, "Write", writeOf("src/private.txt", "y"))
		f.holds(f.outside, files{"private.txt": "needle outside\n"})
		if calls < turn {
			f.must(err)
			break
		}
	}
}

func TestEditDoesNotClobberAnotherProgram(t *testing.T) {
	f := newFixture(t, files{"a": "one"})
	calls := 0
	_, err := f.callWith(t.Context(), func(int64) error {
		// The first charge comes before the file is read, and the last after.
		if calls++; calls > 1 {
			f.write(files{"a": "one" + strings.Repeat("!", calls)})
		}
		return nil
	}, "Edit", editOf("a", "one", "two"))
	if got := f.tree(f.dir); !errors.Is(err, abi.ToolFailed) || len(got) != 1 || !strings.HasPrefix(got["a"], "one!") {
		t.Errorf("got %v and %q", err, got)
	}
}

func TestWritesAreBounded(t *testing.T) {
	f := newFixture(t, files{"a": strings.Repeat("x", 100)})
	f.reopen(Options{MaxFileSize: 1000, MaxWritten: 2*entryBytes + 1000})
	f.fails("Write", writeOf("b", strings.Repeat("x", 1001)), abi.TooLarge, "too large")
	f.fails("Edit", object{"file_path": "a", "old_string": "x", "new_string": strings.Repeat("y", 50), "replace_all": true}, abi.TooLarge, "too large")
	f.ok("Write", writeOf("b", strings.Repeat("x", 1000)))
	f.fails("Write", writeOf("c", "x"), abi.TooLarge, "MaxWritten")
	f.changed("b")
}

func TestConcurrentEditsAllLand(t *testing.T) {
	var from, to string
	for i := range 16 {
		from, to = from+fmt.Sprintf("<%d>\n", i), to+fmt.Sprintf("(%d)\n", i)
	}
	inBothModes(t, files{"a": from}, func(f *fixture) {
		var group sync.WaitGroup
		for i := range 16 {
			group.Go(func() {
				_, editErr := f.callWith(f.Context(), nil, "Edit", editOf("a", fmt.Sprintf("<%d>", i), fmt.Sprintf("(%d)", i)))
				output, err := f.callWith(f.Context(), nil, "Read", file("a"))
				if err = errors.Join(editErr, err); err != nil || strings.Count(output.Text, "\t") != 16 {
					f.Errorf("got %q and %v", output.Text, err)
				}
			})
		}
		group.Wait()
		f.reads("a", to)
	})
}

func TestCachesFollowWrites(t *testing.T) {
	contents := files{"big": strings.Repeat("abc\n", 10000)}
	for i := range 2 * listingBatch {
		contents[fmt.Sprintf("many/%03d", i)] = ""
	}
	inBothModes(t, contents, func(f *fixture) {
		f.ok("Read", file("big"))
		f.ok("Write", writeOf("big", strings.Repeat("a\nb\n", 10000)))
		f.shows("Read", object{"file_path": "big", "offset": 20000}, " 20000\tb\n")
		first := f.ok("Glob", object{"pattern": "many/*", "limit": 2*listingBatch - 1})
		f.ok("Write", writeOf("many/new", ""))
		f.shows("Glob", first.Next, "many/511\nmany/new\n")
	})
}
