package workspace

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
)

func TestGlobShapes(t *testing.T) {
	f := newFixture(t, files{
		"a.md": "1", "a/b.md": "22", "a/c.go": "", "a0.md": "", ".hidden/d.md": "",
		".git/e.md": "", "a/.git/f.md": "", ".env": "",
	})
	f.shows("Glob", object{"pattern": "**/*.md"}, ".hidden/d.md\na.md\na/b.md\na0.md\n")
	f.shows("Glob", object{"pattern": "*.md"}, "a.md\na0.md\n")
	f.shows("Glob", object{"pattern": "*.{go,md}", "path": f.native("a")}, "a/b.md\na/c.go\n")
	f.shows("Glob", object{"pattern": "./a/"}, "a/b.md\na/c.go\n")
	f.shows("Glob", object{"pattern": strings.ReplaceAll(f.dir, `\`, "/") + "/a/*.go"}, "a/c.go\n")
	for pattern, want := range map[string]string{
		"{.env,a/b.md}": `{"files":[{"path":"a/b.md","size":2}],"skipped":[{"path":".env","reason":"protected, as it may hold secrets"}]}`,
		"none":          `{"files":[],"skipped":[]}`,
	} {
		if got := f.ok("Glob", object{"pattern": pattern}).Data; string(got) != want {
			t.Errorf("%s: got %s", pattern, got)
		}
	}
	f.fails("Glob", object{"pattern": "*", "path": "a.md"}, abi.BadRequest, "must be a folder")
	f.fails("Glob", object{"pattern": "*", "path": "none"}, abi.NotFound, "none")
	f.fails("Glob", object{"pattern": "[a"}, abi.BadRequest, "unmatched")
	f.fails("Glob", object{"pattern": "*", "path": "a", "cursor": "b/c"}, abi.BadRequest, "cursor")
}

func TestGlobNamesLinksThatItCannotOffer(t *testing.T) {
	f := newFixture(t, files{"docs/a.md": "abc"})
	f.link(files{"alias.md": "docs/a.md", "broken.md": "none", "broken.go": "none", "folder": "docs", "loop.md": "loop.md", "out": "../outside"})
	f.shows("Glob", object{"pattern": "**/*.md"}, "alias.md\n"+
		"[Skipped broken.md: a link to nothing]\n"+
		"docs/a.md\n"+
		"[Skipped folder: a link to a folder, which is searched only when given as path]\n"+
		"[Skipped loop.md: a link that leads through too many links]\n"+
		"[Skipped out: a link that leaves the workspace]\n")
	f.shows("Glob", object{"pattern": "*", "path": "folder"}, "folder/a.md\n")
}

func (f *fixture) globAll(args object) (listed []string) {
	f.Helper()
	for _, page := range f.pages("Glob", args) {
		for _, found := range dataOf[globData](f, page).Files {
			listed = append(listed, found.Path)
		}
	}
	return listed
}

func TestGlobPagesGiveEveryFileOnceInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	// These names sort on both sides of a slash.
	names := []string{"a", "a-", "a.b", "a0", "a b", "é", "%41"}
	tree := files{}
	for range 300 {
		name := ""
		for range 1 + random.IntN(4) {
			name += "/" + names[random.IntN(len(names))]
		}
		tree[name[1:]+".f"] = ""
	}
	f := newFixture(t, tree)
	want := slices.Sorted(maps.Keys(tree))
	for _, limit := range []int{0, 1, 7} {
		f.reopen(Options{PageSize: abi.Size(1 + random.IntN(200))})
		if got := f.globAll(object{"pattern": "**", "limit": limit}); !slices.Equal(got, want) {
			t.Errorf("limit %d: got %q", limit, got)
		}
	}
}

func TestGlobPagingOfALargeFolderIsLinear(t *testing.T) {
	const count = 3000
	f := newFixture(t, nil)
	for i := range count {
		f.must(os.WriteFile(f.native(fmt.Sprint(i)), nil, 0o644))
	}
	f.globAll(object{"pattern": "*", "limit": count})
	once := f.charged
	f.charged = 0
	if got := f.globAll(object{"pattern": "*", "limit": 30}); len(got) != count || f.charged > once*5/4 {
		t.Errorf("%d files cost %d in pages, and %d at once", len(got), f.charged, once)
	}
	info, err := os.Stat(f.dir)
	f.must(err)
	if entries, _ := f.workspace.listings.get(nil, info); len(entries) != count {
		t.Errorf("later pages find %d entries in the cache", len(entries))
	}
	f.write(files{"new": ""})
	f.shows("Glob", object{"pattern": "n*"}, "new\n")
}

func TestGlobStopsAtItsDepthLimit(t *testing.T) {
	f := newFixture(t, files{strings.Repeat("d/", maxDepth+1) + "f": ""})
	data := dataOf[globData](f, f.ok("Glob", object{"pattern": "**"}))
	if len(data.Skipped) != 1 || data.Skipped[0].Reason != errTooDeep.kind {
		t.Errorf("got %v", data)
	}
}
