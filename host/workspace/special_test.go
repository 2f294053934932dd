//go:build linux || darwin

package workspace

import (
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/airlock/airlock/abi"
)

func TestNamedPipesNeverBlock(t *testing.T) {
	f := newFixture(t, files{"file": "", "folder/a": ""})
	f.must(syscall.Mkfifo(f.native("pipe"), 0o644))
	f.fails("Read", file("pipe"), abi.Unsupported, "a named pipe")
	f.fails("Read", file("pipe/below"), abi.NotFound, "pipe/below")
	f.shows("Glob", object{"pattern": "p*"}, "[Skipped pipe: a named pipe]\n")
	f.shows("Grep", object{"pattern": "x"}, "[No matches.]\n[Skipped 1 file: pipe is a named pipe]\n")
	if _, err := Open(f.native("pipe"), Options{}); err == nil {
		t.Error("a pipe was opened as a workspace")
	}

	r := &request{Workspace: f.workspace, meter: meter{ctx: t.Context()}}
	for _, name := range []string{"file", "folder"} {
		checked, err := r.resolve(path{name})
		f.must(err)
		f.must(os.RemoveAll(f.native(name)))
		f.must(syscall.Mkfifo(f.native(name), 0o644))
		_, fileErr := checked.openFile()
		if _, folderErr := checked.openFolder(); fileErr == nil || folderErr == nil {
			t.Errorf("a pipe in place of %s gave %v and %v", name, fileErr, folderErr)
		}
		checked.close()
	}
}

func TestUnreadablePathsAreNamed(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("permissions do not bind root")
	}
	f := newFixture(t, files{"locked/a": "x", "shut": "x"})
	f.must(os.Chmod(f.native("locked"), 0))
	f.must(os.Chmod(f.native("shut"), 0))
	t.Cleanup(func() { f.must(os.Chmod(f.native("locked"), 0o755)) })
	f.fails("Read", file("shut"), abi.Denied, "permission")
	f.fails("Read", file("locked/a"), abi.Denied, "permission")
	f.shows("Glob", object{"pattern": "**/a"}, "[Skipped locked: unreadable (the system denies permission)]\n")
}

func TestOddNamesAreQuotedAndPagedPast(t *testing.T) {
	f := newFixture(t, files{"a\nb": "", "z": ""})
	for _, name := range []string{"caf\xE8", "caf\xE9"} {
		if err := os.WriteFile(f.native(name), nil, 0o644); err != nil {
			t.Skipf("this file system takes only UTF-8 names: %v", err)
		}
	}
	const reason = ": named with bytes that are not UTF-8]\n"
	f.shows("Glob", object{"pattern": "*"}, `"a\nb"`+"\n"+`[Skipped "caf\xe8"`+reason+`[Skipped "caf\xe9"`+reason+"z\n")
	args := object{"pattern": "*", "limit": 1}
	if pages, got := f.pages("Glob", args), f.globAll(args); len(pages) != 4 || !slices.Equal(got, []string{"a\nb", "z"}) {
		t.Errorf("%d pages list %q", len(pages), got)
	}
}
