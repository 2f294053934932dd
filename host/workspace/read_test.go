package workspace

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

func TestReadShapes(t *testing.T) {
	f := newFixture(t, files{"notes/a.md": "one\ntwo\n\nfour", "empty": ""})
	f.shows("Read", file(f.native("notes/a.md")), "     1\tone\n     2\ttwo\n     3\t\n     4\tfour\n")
	f.shows("Read", file("empty"), "[empty is empty.]\n")

	page := f.ok("Read", object{"file_path": "./notes/../notes/a.md", "offset": 2, "limit": 2})
	if want := `{"path":"notes/a.md","line":2,"text":"two\n\n"}`; string(page.Data) != want {
		t.Errorf("Data is %s", page.Data)
	}
	if want := []host.Source{{Name: "notes/a.md", Line: 2, Text: "two\n\n"}}; !slices.Equal(page.Sources, want) {
		t.Errorf("Sources is %v", page.Sources)
	}
	if want := `{"file_path":"notes/a.md","offset":4,"limit":2}`; string(page.Next) != want {
		t.Errorf("Next is %s", page.Next)
	}
}

func TestReadNamesWhatItCannotRead(t *testing.T) {
	f := newFixture(t, files{
		"notes/a.PDF": "%PDF-1.7\n", "scan": "%PDF-1.4\n", "a.bin": "a\x00\x00\x01b",
		"gbk.txt": "\xB0\xA2\xB2\xA8\xC2\xDE\xBC\xC6\xBB\xAE", "two": "1\n22\n", "huge": "",
	})
	f.must(os.Truncate(f.native("huge"), defaultMaxFileSize+1))
	f.fails("Read", file("huge"), abi.TooLarge, "64MiB")
	if f.charged > 8*callCost {
		t.Errorf("refusing a large file cost %d", f.charged)
	}
	f.fails("Read", file("notes/a.PDF"), abi.Unsupported, "notes/a.PDF is a PDF, which Read cannot turn into text")
	f.fails("Read", file("scan"), abi.Unsupported, "a PDF")
	f.fails("Read", file("a.bin"), abi.Unsupported, "binary")
	f.fails("Read", file("gbk.txt"), abi.Unsupported, "GBK")
	f.fails("Read", file("notes"), abi.Unsupported, "a folder")
	f.fails("Read", file("."), abi.Unsupported, "a folder")
	f.fails("Read", file("nothing"), abi.NotFound, "nothing does not exist")
	f.fails("Read", file("two/below"), abi.NotFound, "two/below")
	f.fails("Read", object{"file_path": "two", "offset": 3}, abi.BadRequest, "last line is 2")
	f.fails("Read", object{"file_path": "two", "offset": 2, "column": 9}, abi.BadRequest, "last character is 2")
}

func TestReadSaysWhenItGuesses(t *testing.T) {
	f := newFixture(t, files{"old.txt": "caf\xE9\r\n"})
	f.shows("Read", file("old.txt"), "     1\tcafé\n[The file is not UTF-8. It was read as Windows-1252, which is a guess.]\n")
}

func randomText(random *rand.Rand, size int) string {
	pieces := []string{"some words ", "é", "月", "🚀", "needle", "\n"}
	lineOdds := 1 << random.IntN(13)
	var text strings.Builder
	for text.Len() < size {
		if piece := pieces[random.IntN(len(pieces))]; piece != "\n" || random.IntN(lineOdds) == 0 {
			text.WriteString(piece)
		}
	}
	return text.String()
}

// readAll joins a file's pages, and checks each one's line number.
func (f *fixture) readAll(args object) string {
	f.Helper()
	var text strings.Builder
	line := 1
	for _, page := range f.pages("Read", args) {
		data := dataOf[readData](f, page)
		if data.Line != line || !strings.HasPrefix(page.Text, fmt.Sprintf("%6d\t", line)) || page.Sources[0].Text != data.Text {
			f.Fatalf("the page at line %d is %.80q, with the line %d", line, page.Text, data.Line)
		}
		if len(page.Text) > f.workspace.pageSize+256 {
			f.Fatalf("a page has %d bytes", len(page.Text))
		}
		line += strings.Count(data.Text, "\n")
		text.WriteString(data.Text)
	}
	return text.String()
}

func TestReadPagesGiveEveryByteOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	f := newFixture(t, nil)
	for round := range 40 {
		pageSize := 1 + random.IntN(1<<random.IntN(16))
		clean := randomText(random, 1+random.IntN(min(60*pageSize, 90_000)))
		saved := strings.ReplaceAll(clean, "\n", []string{"\n", "\r\n", "\r"}[round%3])
		if round%4 == 0 {
			var err error
			saved, err = unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(saved)
			f.must(err)
		}
		f.write(files{"a": saved})
		f.reopen(Options{PageSize: abi.Size(pageSize)})
		if got := f.readAll(object{"file_path": "a", "limit": 50 * random.IntN(2)}); got != clean {
			t.Fatalf("round %d: the pages hold %d bytes, and the file %d", round, len(got), len(clean))
		}
	}
}

func TestReadOfOneHugeLineIsLinear(t *testing.T) {
	line := strings.Repeat("ab月🚀é", 10_000_000/11)
	f := newFixture(t, files{"line": line})
	if f.readAll(file("line")) != line {
		t.Error("the pages differ from the file")
	}
	if size := int64(len(line)); f.charged < size || f.charged > 4*size {
		t.Errorf("%d bytes cost %d", size, f.charged)
	}
}

func TestReadIndexesAFileOncePerVersion(t *testing.T) {
	f := newFixture(t, files{"a": strings.Repeat("old\n", 30_000)})
	indexOf := func() *index {
		info, err := os.Stat(f.native("a"))
		f.must(err)
		found, _ := f.workspace.indexes.get(path{"a"}, info)
		return found
	}
	f.ok("Read", file("a"))
	first := indexOf()
	f.shows("Read", object{"file_path": "a", "offset": 30_000}, " 30000\told\n")
	if first == nil || indexOf() != first {
		t.Error("the index was made again")
	}
	f.write(files{"a": strings.Repeat("newer\n", 29_999) + "last\n"})
	f.shows("Read", object{"file_path": "a", "offset": 30_000}, " 30000\tlast\n")
}
