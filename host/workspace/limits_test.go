package workspace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/internal/limittest"
)

func (f *fixture) outcome(tool string, args any) any {
	output, err := f.call(tool, args)
	return limittest.Outcome(output.Text, err)
}

func TestLimitsOfArguments(t *testing.T) {
	f := newFixture(t, files{"a": "b\n"})
	glob := func(pattern string) any { return f.outcome("Glob", object{"pattern": pattern}) }
	// A path that passes the checks is only missing.
	missing := func(name string) any {
		if _, err := f.call("Read", file(name)); !errors.Is(err, abi.NotFound) {
			return err
		}
		return "missing"
	}
	limittest.Edge(t, "files.path", func(n int) any {
		return missing(limittest.Padded(strings.Repeat(limittest.Text(99)+"/", 40)+"…", n))
	}, "bad_request", "longer than 4096 bytes")
	limittest.Edge(t, "files.path", func(n int) any { return glob("*" + limittest.Text(n-1)) }, "bad_request", "longer than 4096 bytes")
	limittest.Edge(t, "files.depth", func(n int) any { return missing(strings.Repeat("d/", n-1) + "f") }, "bad_request", "more than 128 names deep")
	limittest.Edge(t, "files.name", func(n int) any { return f.outcome("Write", writeOf(limittest.Text(n), "")) }, "name")
	limittest.Edge(t, "files.braces", func(n int) any { return glob(strings.Repeat("{a}", n)) }, "bad_request", "at most 32 pairs")
	limittest.Edge(t, "files.alternatives", func(n int) any { return glob("{" + limittest.List("#", n) + "}") }, "bad_request", "256 alternatives")
	limittest.Edge(t, "files.expanded", func(n int) any {
		const choices = 16
		return glob(limittest.Text(n/choices-1) + "{" + limittest.Text(n%choices) + limittest.List("a", choices) + "}")
	}, "bad_request", "32768 bytes in all")
	limittest.Edge(t, "files.expression", func(n int) any { return f.outcome("Grep", content(limittest.Text(n))) }, "bad_request", "longer than 2048 bytes")
	limittest.Edge(t, "files.steps", func(n int) any {
		// The sequence is a step, and each round of the repetition is four.
		return f.outcome("Grep", content("(?:abc){1000}"+limittest.Text(n-4001)))
	}, "bad_request", "more than 4096 steps")
	limittest.Edge(t, "files.context", func(n int) any { return f.outcome("Grep", content("b", "-C", n)) }, "bad_request", "-C", "200")
	limittest.Edge(t, "files.most-size", func(n int) any {
		w, err := Open(f.dir, Options{MaxFileSize: abi.Size(n)})
		if err != nil {
			return err
		}
		return w.Close()
	}, "MaxFileSize must be between 0 and 1GiB")
}

func TestLimitsOfFiles(t *testing.T) {
	limittest.Pin(t, "files.views", defaultMaxViews)
	limittest.Pin(t, "files.compared", maxComparedLines)
	f := newFixture(t, files{"0": ""})
	holding := func(text string) string {
		f.write(files{"a": text})
		return "a"
	}
	limittest.Edge(t, "files.page", func(n int) any {
		shown := len(f.ok("Read", file(holding("\n\n"))).Text)
		return f.outcome("Read", file(holding("\n"+limittest.Text(n-shown)+"\n")))
	}, "The output is cut here")
	limittest.Edge(t, "files.glob-page", func(n int) any {
		const line = 512
		names, folder := files{}, strings.Repeat(limittest.Text(199)+"/", 2)
		for i := range n / line {
			// The first line takes the remainder.
			names[limittest.Padded(fmt.Sprint(folder, i, "…"), line-len("\n")+n%line*max(1-i, 0))] = ""
		}
		return newFixture(t, names).outcome("Glob", object{"pattern": "**", "limit": n})
	}, "The output is cut here")
	limittest.Edge(t, "files.line", func(n int) any {
		return f.outcome("Grep", content("x", "path", holding(limittest.Text(n)+"\n")))
	}, "Read with offset 1 gives all of it")
	limittest.Lowered(t, "files.size", f.workspace.maxFileSize, func(excess int) any {
		f.reopen(Options{MaxFileSize: 1 << 10})
		return f.outcome("Read", file(holding(limittest.Text(1<<10+excess))))
	}, "too_large", "1KiB")
	limittest.Lowered(t, "files.written", f.workspace.written.limit, func(excess int) any {
		f.reopen(Options{MaxWritten: 5 << 10})
		return f.outcome("Write", writeOf(fmt.Sprint("new", excess), limittest.Text(1<<10+excess)))
	}, "too_large", "MaxWritten")
	limittest.Edge(t, "files.links", func(n int) any {
		for i := range n {
			if _, err := os.Lstat(f.native(fmt.Sprint(i + 1))); err != nil {
				f.link(files{fmt.Sprint(i + 1): fmt.Sprint(i)})
			}
		}
		return f.outcome("Read", file(fmt.Sprint(n)))
	}, "unsupported", "link")
}

func TestLimitsOfTheView(t *testing.T) {
	perName := limittest.Figure(t, "files.leftovers")
	stage := func(contents files, leaves int) any {
		f := newFixture(t, contents)
		f.reopen(Options{MaxViewSize: abi.Size(8 * perName)})
		return limittest.Outcome(f.workspace.Stage(t.Context(), host.Call{Grants: f.grants}, func(v View) (err error) {
			for i := range leaves {
				err = errors.Join(err, os.WriteFile(filepath.Join(v.Dir, fmt.Sprint(i)), nil, 0o600))
			}
			return err
		}))
	}
	limittest.Lowered(t, "files.view", newFixture(t, nil).workspace.stage.limit, func(excess int) any {
		return stage(files{"a": limittest.Text(7*perName + excess)}, 0)
	}, "too_large", "MaxViewSize")
	limittest.Lowered(t, "files.leftovers", entryBytes, func(excess int) any { return stage(nil, 8+excess) }, "too_large", "left more files and folders")
}

func TestLimitsOfLargeTrees(t *testing.T) {
	limittest.Lowered(t, "files.folder", newFixture(t, nil).workspace.maxListing, func(excess int) any {
		f := newFixture(t, files{"a": "", limittest.Text(1 + excess): ""})
		f.workspace.maxListing = 2 * (1 + 16)
		return f.outcome("Glob", object{"pattern": "*"})
	}, "a folder whose names take more than 32MiB")
	limittest.Lowered(t, "files.aliases", newFixture(t, nil).workspace.aliasSearch, func(excess int) any {
		f := newFixture(t, files{"plain": "a secret"})
		f.must(os.Mkdir(f.native("below"), 0o755))
		f.link(files{"below/.env": "../plain"})
		f.workspace.aliasSearch = 3 - excess
		return fmt.Sprint(f.outcome("Read", file("plain")))
	}, "a secret")
}
