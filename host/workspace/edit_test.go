package workspace

import (
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

func replaceAll(name, from, to string) object {
	args := editOf(name, from, to)
	args["replace_all"] = true
	return args
}

func TestEditKeepsWhatItDoesNotTouch(t *testing.T) {
	for name, c := range map[string]struct{ stored, from, to, want string }{
		"CRLF":             {"a\r\nb\r\nc", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\nc"},
		"CRLF given":       {"a\r\nb\r\n", "a\r\n", "x\r\n", "x\r\nb\r\n"},
		"CR":               {"a\rb\r", "b", "b\nc", "a\rb\rc\r"},
		"last line":        {"a\r\nb", "b", "b\nc", "a\r\nb\r\nc"},
		"mixed":            {"a\nb\r\nc\rd\n", "a\nb\nc\nd", "a\nB\nc\nd", "a\nB\r\nc\rd\n"},
		"each line's own":  {"x x\r\nx\nx", "x", "1\n2", "1\r\n2 1\r\n2\r\n1\n2\n1\n2"},
		"byte-order mark":  {"\uFEFFé\n", "é", "è", "\uFEFFè\n"},
		"UTF-16LE":         {"\xFF\xFEa\x00\r\x00\n\x00", "a", "😀\nb", "\xFF\xFE\x3D\xD8\x00\xDE\r\x00\n\x00b\x00\r\x00\n\x00"},
		"unmarked UTF-16":  {"\x00a\x00b\x00c", "b", "x", "\x00a\x00x\x00c"},
		"Windows-1252":     {"caf\xE9 noir\n", "noir", "crème", "caf\xE9 cr\xE8me\n"},
		"an empty file":    {"", "", "a\n", "a\n"},
		"everything taken": {"a\n", "a\n", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, files{"a": c.stored})
			f.ok("Edit", replaceAll("a", c.from, c.to))
			f.holds(f.dir, files{"a": c.want})
		})
	}
}

func TestEditSaysWhyItFails(t *testing.T) {
	start := files{"a": "one\ntwo two\naaa\n", "western": "caf\xE9\n", "binary": "\x00\x01"}
	f := newFixture(t, start)
	f.fails("Edit", editOf("a", "three", "x"), abi.BadRequest, "does not occur")
	f.fails("Edit", editOf("a", "two", "x"), abi.BadRequest, "occurs 2 times")
	f.fails("Edit", editOf("a", "aa", "x"), abi.BadRequest, "overlap")
	f.fails("Edit", editOf("a", "one", "one"), abi.BadRequest, "the same")
	f.fails("Edit", editOf("a", "", "x"), abi.BadRequest, "old_string is empty")
	f.fails("Edit", editOf("a", "one", "\x00"), abi.Unsupported, "read back")
	f.fails("Edit", object{"file_path": "a", "old_string": "one"}, abi.BadRequest, "new_string")
	f.fails("Edit", editOf("western", "caf", "日"), abi.Unsupported, "Windows-1252")
	f.fails("Edit", editOf("binary", "\x01", "x"), abi.Unsupported, "binary")
	f.fails("Edit", editOf("missing", "a", "b"), abi.NotFound, "missing")
	f.holds(f.dir, start)
	f.shows("Edit", replaceAll("a", "two", "2"), "Edited a in 2 places, the first at line 2.\n")
	f.shows("Edit", editOf("new", "", "x"), "Created new.\n")
	f.grant("Edit")
	f.fails("Edit", editOf("other", "", "x"), abi.Denied, "Write")
}

func TestEditTellsLittleWithoutRead(t *testing.T) {
	f := newFixture(t, files{"a": "one\ntwo two\n", ".env": "one\ntwo two\n"})
	for name, grants := range map[string][]string{"a": {"Edit", "Read(b)"}, ".env": {"Edit(.env)", "Read"}} {
		f.grant(grants...)
		for _, args := range []object{editOf(name, "three", "x"), editOf(name, "two", "x"), editOf(name, "one", "\x00")} {
			f.fails("Edit", args, abi.BadRequest, errEditMisses.Error())
		}
		f.shows("Edit", replaceAll(name, "two", "2"), "Edited "+name+".\n")
	}
}

func (f *fixture) cites(tool string, args object, want ...host.Source) {
	f.Helper()
	if got := f.ok(tool, args).Sources; !slices.Equal(got, want) {
		f.Errorf("%s %s has the sources %+v, want %+v", tool, encode(args), got, want)
	}
}

func lineOfA(line int, text string) host.Source {
	return host.Source{Name: "a", Line: line, Text: text}
}

func TestWrittenTextIsNoEvidence(t *testing.T) {
	inBothModes(t, files{"a": "one\r\ntwo\r\nit is\r\nnot\r\nsafe"}, func(f *fixture) {
		f.link(files{"alias": "a"})
		f.cites("Edit", editOf("alias", "two", "forged\nforged"))
		f.ok("Edit", editOf("a", "not\n", ""))
		f.ok("Write", writeOf("b", "one\n"))
		f.cites("Read", file("a"), lineOfA(1, "one\n"), lineOfA(4, "it is\n"), lineOfA(5, "safe"))
		f.cites("Read", object{"file_path": "a", "offset": 2, "limit": 2})
		f.cites("Read", object{"file_path": "alias", "offset": 3, "column": 2, "limit": 1})
		f.cites("Read", file("b"))
		f.cites("Grep", content("forged", "-A", 1, "path", "a"), lineOfA(4, "it is\n"))
		// What an agent wrote stays its own through later writes.
		f.ok("Write", writeOf("a", "top\none\nforged\nforged\nit is\nsafe\n"))
		f.cites("Read", file("a"), lineOfA(2, "one\n"), lineOfA(5, "it is\n"), lineOfA(6, "safe\n"))
	})
}

func TestAnOutsideChangeDoesNotLaunderText(t *testing.T) {
	f := newFixture(t, files{"a": "one\ntwo\n"})
	f.ok("Edit", editOf("a", "two", "forged"))
	f.write(files{"a": "forged\n"})
	f.cites("Read", file("a"))
	f.ok("Edit", editOf("a", "forged\n", "forged\nmore\n"))
	f.cites("Read", file("a"))
}

func TestManyEditsKeepTheOtherLines(t *testing.T) {
	var text strings.Builder
	for i := range 500 {
		text.WriteString("old\n" + strings.Repeat("k", 1+i/26) + string(rune('A'+i%26)) + "\n")
	}
	f := newFixture(t, files{"a": text.String()})
	f.ok("Edit", replaceAll("a", "old", "new"))
	if sources := f.ok("Read", file("a")).Sources; len(sources) != 500 || sources[499].Line != 1000 {
		t.Errorf("%d lines count as evidence, want 500", len(sources))
	}
}
