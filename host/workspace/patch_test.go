//go:build unix

package workspace

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// patches checks that git, run in dir, turns the workspace into what the view holds, and back.
func (f *fixture) patches(dir string) {
	f.Helper()
	var want files
	f.stage(func(v View) { want = f.tree(v.Dir) })
	before := f.tree(f.dir)
	patch, err := f.workspace.Patch()
	f.must(err)
	f.git(dir, string(patch), "apply")
	f.holds(f.dir, want)
	f.git(dir, string(patch), "apply", "--reverse")
	f.holds(f.dir, before)
}

func TestPatchApplies(t *testing.T) {
	start := files{
		"text": "a\nb\n", "unended": "a", "ended": "a\n", "crlf": "a\r\nb\r\n", "removed": "a\n", "empty": "", "emptied": "a\n", "filled": "",
		"binary": "\x00\x01", "old binary": "\x00", "script": "a\n", "both": "a\n", "file": "a\n", "western": "caf\xE9\n", "same": "a\n",
	}
	for _, layout := range []string{"no repository", "sha1", "sha256", "subfolder"} {
		t.Run(layout, func(t *testing.T) {
			f := newFixture(t, start)
			switch layout {
			case "sha1", "sha256":
				f.commitAll("--object-format=" + layout)
			case "subfolder":
				f.git(filepath.Dir(f.dir), "", "init")
			}
			f.reopen(Options{Propose: true})
			for _, name := range []string{"with space", " lead", "tab\t", "new\nline", `quo"te\`, "日本語", "-dash", "a/b b/c", "dev/null"} {
				f.ok("Write", writeOf(name, "-- x\n"))
				f.ok("Write", writeOf(name+"0", ""))
			}
			f.ok("Edit", editOf("crlf", "b", "c\nd"))
			f.ok("Edit", editOf("western", "caf", "th"))
			f.stage(func(v View) {
				f.script(v, `echo c >> text; echo >> unended; printf a > ended; rm removed empty 'old binary' file; : > emptied; echo a > filled
					printf '\0\2' > binary; (printf '\0'; seq 300) > new.bin; echo b > both; : > run; chmod +x script both run; mkdir file; echo a > file/in`)
			})
			f.holds(f.dir, start)
			f.patches(f.dir)
			if layout == "subfolder" {
				f.patches(filepath.Dir(f.dir))
			}
		})
	}
}

func TestAFolderCanGiveWayToAFile(t *testing.T) {
	inBothModes(t, files{"a/b/c": "1\n"}, func(f *fixture) {
		f.runs("rm -r a; echo 2 > a", []string{"a", "a/b/c"}, nil)
		f.shows("Glob", object{"pattern": "**"}, "a\n")
		if patch, err := f.workspace.Patch(); f.workspace.proposals != nil {
			f.git(f.dir, string(patch), "apply")
		} else if err == nil {
			f.Error("there is a patch without Propose")
		}
		f.holds(f.dir, files{"a": "2\n"})
	})
}

func TestUndoneProposalsLeaveNoPatch(t *testing.T) {
	f := newFixture(t, files{"a": "1\n"})
	f.reopen(Options{Propose: true})
	f.ok("Edit", editOf("a", "1", "2"))
	f.ok("Write", writeOf("b/c", "x"))
	f.runs("echo 1 > a; rm -r b", []string{"a", "b/c"}, nil)
	f.changed()
	if patch, err := f.workspace.Patch(); len(patch) > 0 || err != nil {
		t.Errorf("got %q and %v", patch, err)
	}
}

func TestRandomPatchesApply(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	mutate := func(text string, variety, odds int) string {
		var out strings.Builder
		for line := range strings.Lines(text) {
			for random.IntN(odds) == 0 {
				out.WriteString(strconv.Itoa(random.IntN(variety)) + []string{"\n", "\n", "\n", "\r\n", "", "\n\n", "\n--- a\n"}[random.IntN(7)])
			}
			if random.IntN(odds) > 0 {
				out.WriteString(line)
			}
		}
		return out.String()
	}
	before, after := files{}, files{}
	for i := range 300 {
		name, variety := strconv.Itoa(i), []int{2, 20, 1e6}[i%3]
		before[name] = mutate(strings.Repeat("x\n", random.IntN([]int{4, 40, 600}[i/3%3])), variety, 2)
		if after[name] = mutate(before[name], variety, 2+random.IntN(30)); i%10 == 0 {
			before[name], after[name] = "\x00"+before[name], after[name]+"\x00"
		}
	}
	f := newFixture(t, before)
	f.reopen(Options{Propose: true})
	for name, text := range after {
		f.ok("Write", writeOf(name, text))
	}
	patch, err := f.workspace.Patch()
	f.must(err)
	f.must(os.WriteFile(filepath.Join(f.outside, "patch"), patch, 0o600))
	f.git(f.dir, "", "apply", filepath.Join(f.outside, "patch"))
	f.holds(f.dir, after)
}

func TestHugeComparisonsFallBackToReplacing(t *testing.T) {
	middle := strings.Repeat("\n", maxComparedLines)
	got := commonRuns("same\na\n"+middle+"a\nend", "same\nb\n"+middle+"b\nend")
	if len(got) != 2 || got[0] != (run{0, 0, 1}) || got[1] != (run{maxComparedLines + 3, maxComparedLines + 3, 1}) {
		t.Errorf("got %v", got)
	}
}
