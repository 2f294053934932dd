package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

func TestGrantPatterns(t *testing.T) {
	f := newFixture(t, files{"docs/a.md": "x", "docs/sub/b.md": "x", "docs2/c.md": "x", "top.md": "x"})
	for pattern, want := range map[string]string{
		"docs":           "docs/a.md docs/sub/b.md",
		"./docs/":        "docs/a.md docs/sub/b.md",
		"docs/**":        "docs/a.md docs/sub/b.md",
		"docs/*":         "docs/a.md",
		"*":              "top.md",
		"{docs2,top.md}": "docs2/c.md top.md",
		"**/sub/*.md":    "docs/sub/b.md",
		".":              "docs/a.md docs/sub/b.md docs2/c.md top.md",
		"../ws/**":       "",
		"[":              "",
		escapeGlob(filepath.ToSlash(f.dir)) + "/docs2": "docs2/c.md",
	} {
		f.grant("Read("+pattern+")", "Glob("+pattern+")", "Grep("+pattern+")")
		var read []string
		for _, name := range []string{"docs/a.md", "docs/sub/b.md", "docs2/c.md", "top.md"} {
			if _, err := f.call("Read", file(name)); err == nil {
				read = append(read, name)
			}
		}
		listed, _ := f.call("Glob", object{"pattern": "**"})
		found, _ := f.call("Grep", object{"pattern": "x"})
		for tool, got := range map[string][]string{"Read": read, "Glob": strings.Fields(listed.Text), "Grep": strings.Fields(found.Text)} {
			if strings.Join(got, " ") != want {
				t.Errorf("%s(%s) gives %q", tool, pattern, got)
			}
		}
	}
	f.grant("Read([)")
	f.fails("Read", file("top.md"), abi.Denied, "unmatched bracket")
	f.grants = host.Grants{}
	f.fails("Read", file("top.md"), abi.Denied, "not granted")
}

func TestAnyOneFileCanBeGranted(t *testing.T) {
	f := newFixture(t, files{"other": "no"})
	for _, name := range []string{"a[1].md", "{a,other}", "x (copy).md", "!月, é", "*", "**", "o?her", `back\slash`, "two\nlines", " space "} {
		if err := os.WriteFile(f.native(name), []byte("yes"), 0o644); err != nil {
			continue // This system does not allow the name.
		}
		f.grant("Read")
		f.narrow("Read(" + escapeGlob(name) + ")")
		f.shows("Read", file(name), "     1\tyes\n")
		f.fails("Read", file("other"), abi.Denied, "outside what Read is granted")
	}
}

func TestNoPathLeavesTheWorkspace(t *testing.T) {
	f := newFixture(t, files{"docs/a": "inside", "../ws2/b": "sibling"})
	for _, name := range []string{"../outside/private.txt", "docs/../../outside/none", filepath.Join(f.outside, "private.txt"), f.dir + "2/b"} {
		f.fails("Read", file(name), abi.Denied, "outside the workspace")
		f.fails("Grep", object{"pattern": "needle", "path": name}, abi.Denied, "outside the workspace")
		f.fails("Glob", object{"pattern": filepath.ToSlash(name)}, abi.Denied, "outside the workspace")
	}
	f.link(files{"up": "..", "rel": "../outside/private.txt", "abs": f.outside, "chain": "rel", "dangling": "../outside/none"})
	for _, name := range []string{"up/outside/private.txt", "rel", "abs/private.txt", "abs/none", "chain", "dangling"} {
		f.fails("Read", file(name), abi.Denied, "leaves the workspace")
	}
	f.fails("Glob", object{"pattern": "*", "path": "abs"}, abi.Denied, "leaves the workspace")
	if text := f.ok("Grep", content("needle")).Text; !strings.HasPrefix(text, "[No matches.]\n[Skipped 5 files") {
		t.Errorf("got %q", text)
	}

	f.link(files{"docs/abs": f.native("docs/a"), "docs/around": "../../ws/docs/a", "docs/back": "../docs/a"})
	for _, name := range []string{"docs/abs", "docs/around", "docs/back"} {
		f.shows("Read", file(name), "     1\tinside\n")
	}
}

func TestLinksNeedTheGrantAtBothEnds(t *testing.T) {
	f := newFixture(t, files{"docs/a": "x", "private/b": "x"})
	f.link(files{"docs/there": "../private/b", "docs/gone": "../private/none", "docs/dir": "../private", "private/in": "../docs/a"})
	f.grant("*")
	f.narrow("Read(docs)", "Glob(docs)", "Grep(docs)")
	for _, name := range []string{"docs/there", "docs/gone", "docs/dir/b", "docs/dir/none"} {
		f.fails("Read", file(name), abi.Denied, name+" is a link that leads outside the grant")
	}
	f.fails("Read", file("private/in"), abi.Denied, "outside what Read is granted")
	f.fails("Grep", object{"pattern": "x", "path": "docs/dir"}, abi.Denied, "outside the grant")
	if text := f.ok("Glob", object{"pattern": "**"}).Text; strings.Count(text, "outside the grant") != 3 || strings.Contains(text, "private") {
		t.Errorf("got %q", text)
	}
}

func TestRepliesDoNotDependOnWhatIsOutOfScope(t *testing.T) {
	bare := newFixture(t, files{"docs/a.md": "x"})
	full := newFixture(t, files{"docs/a.md": "x", "docs/b.txt": "x", "private/c.txt": "x", "bin": "\x00", ".env": "x", ".ssh/id_rsa": "x"})
	for _, pattern := range []string{"docs/*.md", "**/*.md", "docs/a.md"} {
		for _, name := range []string{".", "docs", "docs/b.txt", "docs/b.txt/x.md", "private", "private/c.txt", "private/x.md", "bin", ".env", ".ssh"} {
			for tool, args := range map[string]object{"Read": file(name), "Glob": {"pattern": "**", "path": name}, "Grep": {"pattern": "x", "path": name}} {
				reply := func(f *fixture) string {
					f.grant(tool + "(" + pattern + ")")
					output, err := f.call(tool, args)
					return fmt.Sprint(output.Text, string(output.Data), err)
				}
				if without, with := reply(bare), reply(full); without != with {
					t.Errorf("%s(%s) of %s gives %q or %q", tool, pattern, name, without, with)
				}
			}
		}
	}
}

func TestOtherLetterCaseGivesNoWayOut(t *testing.T) {
	f := newFixture(t, files{"NOTES.TXT": "x"})
	f.grant("Read([a-z]*)")
	f.fails("Read", file("notes.txt"), abi.NotFound, "does not exist")

	// Where case is ignored, this is the lookup that finds the stored name.
	f.write(files{"other": "y"})
	info, err := os.Lstat(f.native("NOTES.TXT"))
	f.must(err)
	r := &request{Workspace: f.workspace, meter: meter{ctx: t.Context()}}
	for _, alias := range []string{"notes.txt", "NOTES~1"} {
		if name, err := r.findName(f.workspace.root, []entry{"NOTES.TXT", "other"}, alias, info); name != "NOTES.TXT" {
			t.Errorf("%s is stored as %q: %v", alias, name, err)
		}
	}
}

func TestALinkSwappedInAfterTheChecksIsNotFollowed(t *testing.T) {
	f := newFixture(t, files{"docs/a": "x", "private/a": "secret"})
	r := &request{Workspace: f.workspace, meter: meter{ctx: t.Context()}}
	folder, err := r.resolve(path{"docs"})
	f.must(err)
	defer folder.close()
	f.must(os.Rename(f.native("docs"), f.native("moved")))
	f.link(files{"docs": "private"})
	if _, err := folder.openFolder(); err == nil {
		t.Error("the link was opened as a folder")
	}
	if _, err := folder.openFile(); err == nil {
		t.Error("the link was opened as a file")
	}
}
