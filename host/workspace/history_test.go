//go:build unix

package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func (f *fixture) commitAll(initArgs ...string) {
	f.Helper()
	f.git(f.dir, "", append([]string{"init"}, initArgs...)...)
	f.git(f.dir, "", "add", ".")
	f.git(f.dir, "", "commit", "-m", "The first commit")
}

// mount stands in for a sandbox, by copying.
func (f *fixture) mount(v View) {
	f.Helper()
	for _, m := range v.ReadOnly {
		f.script(v, fmt.Sprintf("cp -Rp '%s/.' '%s'", m.Host, m.Path))
	}
}

func TestGitWorksInTheViewAndShowsNoSecret(t *testing.T) {
	for _, c := range []struct{ hash, index string }{{"sha1", "2"}, {"sha1", "4"}, {"sha256", "3"}} {
		t.Run(c.hash+" "+c.index, func(t *testing.T) {
			f := newFixture(t, files{
				"a": "one\n", "gone": "x\n", ".env": "hunter2\n", "deep/" + strings.Repeat("n", 200) + "/b.pem": "hunter2\n",
				"notes": "-----BEGIN PRIVATE KEY-----\nhunter2\n", "home/c": "hunter2\n",
			})
			f.commitAll("--object-format=" + c.hash)
			f.git(f.dir, "", "remote", "add", "origin", "https://user:hunter2@example.com/a.git")
			f.write(files{"later": "y\n", ".env": "hunter2 again\n", ".git/FETCH_HEAD": "hunter2"})
			if c.index != "2" {
				f.git(f.dir, "", "add", "--intent-to-add", "later")
			}
			f.git(f.dir, "", "update-index", "--index-version", c.index)
			f.must(os.Remove(f.native("gone")))
			f.reopen(Options{Propose: true, Exclude: []string{f.native("home")}})
			f.ok("Edit", editOf("a", "one", "two"))
			repository := f.tree(f.native(".git"))

			for range 2 {
				f.stage(func(v View) {
					f.mount(v)
					if status := f.git(v.Dir, "", "status", "--short"); !strings.HasPrefix(status, " M a\n D gone\n") || strings.Count(status, "\n") != 3 {
						t.Errorf("the status is %q", status)
					}
					all := f.git(v.Dir, "", "diff") + f.git(v.Dir, "", "diff", "HEAD") + f.git(v.Dir, "", "log") + fmt.Sprint(f.tree(v.ReadOnly[0].Host))
					if strings.Contains(all, "hunter2") || !strings.Contains(all, "-one\n+two\n") || !strings.Contains(all, "The first commit") {
						t.Errorf("git shows %q", all)
					}
					f.git(v.Dir, "", "commit", "-am", "Another")
				})
			}
			f.holds(f.native(".git"), repository)
			f.changed("a")
		})
	}
}

func TestHistoryIsWithheld(t *testing.T) {
	for reason, arrange := range map[string]func(f *fixture){
		"only some": func(f *fixture) { f.narrow("Read(*)", "Read(src/**)") },
		"split":     func(f *fixture) { f.git(f.dir, "", "update-index", "--split-index") },
		"damaged": func(f *fixture) {
			f.write(files{".git/index": "DIRC\x00\x00\x00\x02\xFF\xFF\xFF\xFF" + strings.Repeat("x", 99)})
		},
		"a link":  func(f *fixture) { f.link(files{".git/packed-refs": "config"}) },
		"outside": func(f *fixture) { f.dir = f.native("src"); f.reopen(Options{}) },
		"kept outside": func(f *fixture) {
			f.must(os.RemoveAll(f.native(".git/objects")))
			f.link(files{".git/objects": f.outside})
		},
	} {
		t.Run(reason, func(t *testing.T) {
			f := newFixture(t, files{"src/a": "x"})
			f.commitAll()
			f.stage(f.mount)
			arrange(f)
			f.stage(func(v View) {
				if _, err := os.Lstat(filepath.Join(v.Dir, ".git")); err == nil || v.ReadOnly != nil || !strings.Contains(v.NoHistory, reason) {
					t.Errorf("the view is %+v, and its .git gives %v", v, err)
				}
			})
		})
	}
}
