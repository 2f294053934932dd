package builtin_test

import (
	"fmt"
	"os"
	"path/filepath"
	goruntime "runtime"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
)

func (r report) wantNamed(problems []problem, path, words string) {
	r.t.Helper()
	for _, p := range problems {
		if p.Path == path && strings.Contains(p.Reason+": "+p.Message, words) && strings.Contains(r.Conclusion, path) {
			return
		}
	}
	r.t.Errorf("want %s named with %q, got %+v in %v", path, words, problems, r)
}

func TestEncodings(t *testing.T) {
	text := "Café notes\r\n\r\nThe Holm bridge was built\r\nby Inès Maurer.\r\n"
	dir := t.TempDir()
	l := newLab(t, dir, runtime.Options{})
	for name, saved := range map[string]string{
		"CRLF":            text,
		"CR":              strings.ReplaceAll(text, "\n", ""),
		"byte-order mark": "\uFEFF" + text,
		"UTF-16LE":        must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)),
		"UTF-16BE":        must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)),
		"Windows-1252":    strings.NewReplacer("é", "\xe9", "è", "\xe8").Replace(text),
	} {
		t.Run(name, func(t *testing.T) {
			write(t, dir, "a.txt", saved)
			reportOf(t, l.ask(bridgeQuestion).Result).wantQuote(0, "a.txt", 3, "built\nby Inès Maurer.")
		})
	}
}

func TestNothingToRead(t *testing.T) {
	dir := t.TempDir()
	l := newLab(t, dir, runtime.Options{})
	l.ask(bridgeQuestion).want(abi.Empty, 0, 0, 0)
	write(t, dir, "empty.md", "")
	write(t, dir, "blank.md", " \n\n")
	l.ask(bridgeQuestion).want(abi.Empty, 2, 0, 0)
	if len(l.model.calls) != 0 {
		t.Errorf("no text took %d model calls", len(l.model.calls))
	}
	for want, grants := range map[string][]string{"nothing to read": {"Agent(reader)"}, "reader": {"Glob", "Read"}, "denied": {"Glob", "Agent(reader)"}} {
		if got := l.run(abi.Brief{Goal: bridgeQuestion}, runtime.RunOptions{Allow: grants}); got.Failure == nil || !strings.Contains(got.Failure.Message, want) {
			t.Errorf("the grants %q gave %v, want a failure with %q", grants, got, want)
		}
	}
}

func TestSkippedFilesAreNamed(t *testing.T) {
	files := town()
	files["scan.pdf"], files["photo.png"], files[".env"] = "%PDF-1.7\n"+bridgeFact, "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", "KEY=1"
	got := offlineLab(t, files).ask(bridgeQuestion)
	got.want(abi.Done, 3, 0, 3)
	got.wantNamed(got.Files.SkippedFiles, "scan.pdf", "PDF")
	got.wantNamed(got.Files.SkippedFiles, "photo.png", "binary")
	got.wantNamed(got.Files.SkippedFiles, ".env", "protected")
}

func TestAwkwardNames(t *testing.T) {
	names := []string{"a[1].md", "{a,b}.md", "a) b.md", "(.md", " lead.md", "~/home.md", "~x.md", "-n.md", "!not.md", "桥 (2).md", "100%.md", ".hidden/a.md"}
	if goruntime.GOOS != "windows" {
		names = append(names, "*.md", "what?.md", `back\slash.md`, "trail.md ", "two\nlines.md", "quo\"te.md", "esc\x1b[2J.md", "C:x.md", " ")
	}
	files, questions := map[string]string{}, []string{}
	for i, name := range names {
		files[name] = fmt.Sprintf("Vo%cdal lies north.", 'a'+i)
		questions = append(questions, fmt.Sprintf("Where is Vo%cdal?", 'a'+i))
	}
	got := offlineLab(t, files).ask(questions...)
	got.want(abi.Done, len(names), 0, 0)
	for i, name := range names {
		got.wantQuote(i, name, 1, files[name])
	}
}

// A grant for this name looks like two grants, which the host may refuse.
func TestANameLikeTwoGrantsSparesTheOtherFiles(t *testing.T) {
	const name = "1) intro (old).md"
	got := offlineLab(t, map[string]string{name: ferryFact, "bridge.md": bridgeFact}).ask(bridgeQuestion, ferryQuestion)
	if got.wantQuote(0, "bridge.md", 1, bridgeFact); got.Files.Failed > 0 {
		got.wantNamed(got.Files.FailedFiles, name, "grant")
	} else {
		got.wantQuote(1, name, 1, ferryFact)
	}
}

func TestLinks(t *testing.T) {
	outside := folder(t, map[string]string{"secret.md": ferryFact})
	dir := folder(t, map[string]string{"real/b[1].md": bridgeFact})
	for link, target := range map[string]string{"alias.md": "real/b[1].md", "out.md": filepath.Join(outside, "secret.md"), "dangling.md": "gone", "loop": "."} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Skip("this system cannot make links:", err)
		}
	}
	got := newLab(t, dir, runtime.Options{}).ask(bridgeQuestion, ferryQuestion)
	got.want(abi.Done, 2, 0, 3)
	got.wantQuote(0, "alias.md", 1, bridgeFact)
	for _, link := range []string{"out.md", "dangling.md", "loop"} {
		got.wantNamed(got.Files.SkippedFiles, link, "")
	}
	if len(got.Answers) != 1 {
		t.Errorf("want one answer for a file and its alias, and none from outside: %v", got)
	}
}

func TestAttachments(t *testing.T) {
	l := offlineLab(t, map[string]string{"bridge.md": bridgeFact})
	long := filler(900, "\r\n") + ferryFact
	brief := abi.Brief{
		Goal:      bridgeQuestion + "\n" + ferryQuestion,
		Resources: []abi.Resource{{Name: "../mail.txt", Content: long}, {Name: "empty.txt"}, {Name: "bridge.md", Version: "2"}},
	}
	both := l.run(brief, runtime.RunOptions{Allow: researchGrants})
	both.want(abi.Done, 2, 0, 1)
	both.wantQuote(0, "bridge.md", 1, bridgeFact)
	both.wantQuote(1, "../mail.txt", 901, ferryFact)
	both.wantNamed(both.Files.SkippedFiles, "empty.txt", "no_text")

	alone := l.run(brief, runtime.RunOptions{Allow: []string{"Agent(reader)"}})
	alone.want(abi.Done, 1, 0, 2)
	alone.wantQuote(1, "../mail.txt", 901, ferryFact)
}
