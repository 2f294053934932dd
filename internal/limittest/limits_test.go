package limittest

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestEveryRowHasItsTest(t *testing.T) {
	rows, err := table()
	if err != nil || len(rows) == 0 {
		t.Fatalf("the table has %d rows: %v", len(rows), err)
	}
	use := regexp.MustCompile(`limittest\.(Pin|Edge|Lowered|Figure)\(t, "([a-z.-]+)"|\nfunc (Test\w+)\(`)
	pinned, passed, tests := map[string]bool{}, map[string]bool{}, map[string]bool{}
	module := os.DirFS(moduleRoot())
	err = fs.WalkDir(module, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != "." && (entry.Name()[0] == '.' || entry.Name() == "target" || entry.Name() == "node_modules") {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(module, path)
		for _, found := range use.FindAllStringSubmatch(string(source), -1) {
			switch found[1] {
			case "":
				tests[found[3]] = true
			case "Pin":
				pinned[found[2]] = true
			default:
				passed[found[2]] = true
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for id, r := range rows {
		switch {
		case r.test != "" && !tests[r.test]:
			t.Errorf("%s names %s, and there is no such test", id, r.test)
		case !pinned[id] && !passed[id]:
			t.Errorf("no test reads the figure of %s", id)
		case !passed[id] && r.test == "":
			t.Errorf("%s is pinned, but no test passes it: write one, or name one after the id", id)
		}
	}
}

func TestRowsAreReadOrRefused(t *testing.T) {
	for figure, want := range map[string]int64{"65,536 items": 65_536, "4 KiB each": 4096, "2 trillion": 2e12, "5 minutes": int64(5 * time.Minute), "none": 0} {
		if rows, err := parseTable("| A <!-- a.b TestA --> | " + figure + " | fixed | B |\r\n"); rows["a.b"] != (row{want, "TestA"}) {
			t.Errorf("%s: got %v, %v", figure, rows, err)
		}
	}
	const good = "| A <!-- a --> | 1 | fixed | B |\n"
	for _, page := range []string{"| A | 1 | fixed | B |", "| A <!-- a --> | many | fixed | B |", "| A <!-- a --> | 1 | | B |", good + good} {
		if _, err := parseTable(page); err == nil {
			t.Errorf("%q is taken", page)
		}
	}
}
