package workspace

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

func content(pattern string, more ...any) object {
	args := object{"pattern": pattern, "output_mode": "content"}
	for pair := range slices.Chunk(more, 2) {
		args[fmt.Sprint(pair[0])] = pair[1]
	}
	return args
}

func TestGrepModesAndFilters(t *testing.T) {
	f := newFixture(t, files{"a.md": "1\ncat\n3\n4\n5\nCat\ncat\n8", "src/b.go": "cat cat\r\n", "src/c.py": "dog\n", ".git/x": "cat"})
	f.shows("Grep", object{"pattern": "cat"}, "a.md\nsrc/b.go\n")
	f.shows("Grep", object{"pattern": "cat", "output_mode": "count", "-i": true}, "a.md:3\nsrc/b.go:1\n")
	f.shows("Grep", object{"pattern": "cat", "offset": 1}, "src/b.go\n")
	f.shows("Grep", object{"pattern": ".", "type": "py"}, "src/c.py\n")
	f.shows("Grep", object{"pattern": ".", "glob": "*.{go,md}"}, "a.md\nsrc/b.go\n")
	f.shows("Grep", object{"pattern": ".", "glob": "src/*.go", "path": "src"}, "src/b.go\n")
	f.shows("Grep", object{"pattern": ".", "glob": "!src"}, "a.md\n")
	f.shows("Grep", object{"pattern": "bird"}, "[No matches.]\n")
	f.shows("Grep", content("cat$", "-n", false), "a.md:cat\na.md:cat\nsrc/b.go:cat cat\n")
	f.shows("Grep", content("3", "-C", 2, "-B", 0), "a.md:3:3\na.md-4-4\na.md-5-5\n")
	f.shows("Grep", content(`4.5\n`, "multiline", true), "a.md:4:4\na.md:5:5\n")
	f.shows("Grep", content(`\Qdog`, "multiline", true), "src/c.py:1:dog\n")

	args := content("cat", "context", 1, "path", "a.md")
	f.shows("Grep", args, "a.md-1-1\na.md:2:cat\na.md-3-3\n--\na.md-6-Cat\na.md:7:cat\na.md-8-8\n")
	want := []host.Source{{Name: "a.md", Line: 1, Text: "1\ncat\n3\n"}, {Name: "a.md", Line: 6, Text: "Cat\ncat\n8"}}
	if got := f.ok("Grep", args).Sources; !slices.Equal(got, want) {
		t.Errorf("Sources is %v", got)
	}
}

func TestGrepSaysWhatItSkippedOrGuessed(t *testing.T) {
	f := newFixture(t, files{".env": "café", "a.pdf": "%PDF-1.4 café", "old": "caf\xE9", "wide": "\xFF\xFEc\x00a\x00f\x00\xE9\x00"})
	f.shows("Grep", object{"pattern": "café"}, "old\nwide\n[Guessed the encoding Windows-1252 for 1 file: old]\n"+
		"[Skipped 2 files: .env is protected, as it may hold secrets; a.pdf is a PDF]\n")
	f.fails("Grep", object{"pattern": "café", "path": "a.pdf"}, abi.Unsupported, "a PDF")
}

func TestGrepRefusesBadArguments(t *testing.T) {
	f := newFixture(t, nil)
	f.fails("Grep", content("(?<=a)b"), abi.BadRequest, "RE2")
	f.fails("Grep", content(`a\nb`), abi.BadRequest, "multiline")
	f.fails("Grep", content(strings.Repeat("a", maxExpressionBytes+1)), abi.BadRequest, "longer")
	f.fails("Grep", content("(abcdefgh){1000}"), abi.BadRequest, "steps")
	f.fails("Grep", content("a", "type", "cobol"), abi.BadRequest, "type")
	f.fails("Grep", content("a", "output_mode", "lines"), abi.BadRequest, "output_mode")
	f.fails("Grep", content("a", "-A", maxContext+1), abi.BadRequest, "-A")
	f.fails("Grep", content("a", "cursor", "nonsense"), abi.BadRequest, "cursor")
}

func TestGrepShowsTheMatchInAHugeLine(t *testing.T) {
	f := newFixture(t, files{"min.js": "first\n" + strings.Repeat("é", 200_000) + "needle" + strings.Repeat("z", 50_000) + "\nneedle"})
	page := f.ok("Grep", content("needle"))
	if !strings.Contains(page.Text, "éneedlez") || !strings.HasSuffix(page.Text, "from column 199801. Read with offset 2 gives all of it.]\nmin.js:3:needle\n") {
		t.Errorf("got %q", page.Text)
	}
	if len(page.Sources) != 2 || page.Sources[0].Line != 2 || len(page.Sources[0].Text) > maxShownLineBytes {
		t.Errorf("Sources is %v", page.Sources)
	}
}

func TestAForgedCursorCannotRenumberLines(t *testing.T) {
	f := newFixture(t, files{"a": "one\ntwo\nthree\n"})
	f.shows("Grep", content("x", "cursor", "900.5.900.1:a"), "a:2:two\na:3:three\n")
}

// expectedLines is Grep's content mode, done the plain way on a whole text.
func expectedLines(name, text, pattern string, multiline bool, before, after int) (shown []string) {
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	matched := make([]bool, len(lines)+1)
	expression := regexp.MustCompile("(?ms)" + pattern)
	if multiline {
		line, counted := 0, 0
		for _, span := range expression.FindAllStringIndex(text, -1) {
			line, counted = line+strings.Count(text[counted:span[0]], "\n"), span[0]
			for i := range 1 + strings.Count(strings.TrimSuffix(text[span[0]:span[1]], "\n"), "\n") {
				matched[line+i] = true
			}
		}
	} else {
		for i, line := range lines {
			matched[i] = expression.MatchString(line)
		}
	}
	for i, line := range lines {
		if matched[i] {
			shown = append(shown, fmt.Sprintf("%s:%d:%s", name, i+1, line))
		} else if slices.Contains(matched[max(0, i-after):min(len(lines), i+before+1)], true) {
			shown = append(shown, fmt.Sprintf("%s-%d-%s", name, i+1, line))
		}
	}
	return shown
}

func TestGrepPagesAgreeWithAPlainSearch(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	pieces := []string{"a", "b", " ", "月", "\n", "\n", "filler text "}
	patterns := []string{"ab", "^a", "b$", `\bab\b`, "^$", `a\s+b`, "月.{0,30}月a", "aaa.*?bbb", "^"}
	f := newFixture(t, nil)
	for round := range 4 * len(patterns) {
		pattern, multiline := patterns[round%len(patterns)], round%2 == 0
		before, after, offset := random.IntN(4), random.IntN(4), random.IntN(3)
		var want, got []string
		texts := files{}
		for _, name := range []string{"x", "y/z"} {
			var text strings.Builder
			for range 1 + random.IntN(1<<(6+round%8)+round*200) {
				text.WriteString(pieces[random.IntN(len(pieces))])
			}
			texts[name] = text.String()
			want = append(want, expectedLines(name, text.String(), pattern, multiline, before, after)...)
		}
		f.write(texts)
		f.reopen(Options{PageSize: abi.Size(100 + random.IntN(8000))})
		for _, page := range f.pages("Grep", content(pattern, "multiline", multiline, "-B", before, "-A", after, "offset", offset, "head_limit", 90*random.IntN(2))) {
			for line := range strings.SplitSeq(page.Text, "\n") {
				if strings.HasPrefix(line, "x") || strings.HasPrefix(line, "y") {
					got = append(got, line)
				}
			}
			for _, source := range page.Sources {
				if rest := strings.SplitAfterN(texts[source.Name], "\n", source.Line); !strings.HasPrefix(rest[source.Line-1], source.Text) {
					t.Fatalf("round %d: %v is not in the file", round, source)
				}
			}
		}
		if want = want[min(offset, len(want)):]; !slices.Equal(got, want) {
			t.Fatalf("round %d, %q: got %d lines, want %d", round, pattern, len(got), len(want))
		}
	}
}

func TestGrepPagingIsLinear(t *testing.T) {
	text := strings.Repeat("a line with a needle in it\n", 20_000)
	f := newFixture(t, files{"a": text})
	for _, args := range []object{content("needle"), content("a.*", "multiline", true)} {
		f.charged = 0
		if pages := f.pages("Grep", args); len(pages) < 20 || f.charged > 12*int64(len(text)) {
			t.Errorf("%v: %d pages of %d bytes cost %d", args, len(pages), len(text), f.charged)
		}
	}
}
