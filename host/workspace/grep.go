package workspace

import (
	"errors"
	"fmt"
	"strings"

	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/internal/textfile"
)

// A search makes one page of Grep's output.
type search struct {
	*request
	args       grepArgs
	expression *expression
	// resume is where the previous page stopped, and then where this one does.
	resume bookmark

	page             page
	sources          []host.Source
	skipped, guessed tally
}

func (r *request) grep(args grepArgs) (host.Output, error) {
	if err := args.validate(); err != nil {
		return host.Output{}, err
	}
	base, err := r.parsePath("path", args.Path)
	if err != nil {
		return host.Output{}, err
	}
	wants, err := r.fileFilter(args, base)
	if err != nil {
		return host.Output{}, err
	}
	s := &search{request: r, args: args, page: page{maxBytes: r.pageSize, maxEntries: args.HeadLimit}}
	if s.resume, err = parseBookmark(args.Cursor, base); err != nil {
		return host.Output{}, err
	}
	if s.expression, err = compileExpression(&r.meter, args.Pattern, args.IgnoreCase, args.Multiline); err != nil {
		return host.Output{}, badPattern("pattern", err)
	}
	w := walk{request: r, wants: wants, from: s.resume.key, visit: s.visit}
	err = w.search(base, func(file *node) error {
		err := s.searchFile(file, base.String())
		if err != nil && !errors.Is(err, errPageFull) {
			return r.refuse(base, err)
		}
		return err
	})
	if err != nil && !errors.Is(err, errPageFull) {
		return host.Output{}, err
	}
	return s.output(base, err != nil), nil
}

func (s *search) visit(found finding) error {
	if found.skipped == nil {
		err := s.searchFile(found.file, found.key)
		if err == nil || errors.Is(err, errPageFull) {
			return err
		}
		found.skipped = s.refusalOf(err)
	}
	s.skipped.add(found.named.display() + " is " + found.skipped.kind)
	return s.meter.err
}

func (s *search) searchFile(file *node, key string) error {
	at := bookmark{key: key}
	if key == s.resume.key {
		at = s.resume
	}
	doc, err := s.openDocument(file, at.shown > 0)
	if err != nil {
		return err
	}
	defer doc.close()
	entries := s.page.entries
	if s.args.OutputMode == modeContent {
		err = s.showLines(doc, file.named, &at)
	} else {
		err = s.showFile(doc, file.named)
	}
	// A guess also bears on what was not found. A file that is left whole to the
	// next page is counted there.
	if doc.encoding == textfile.Windows1252 && (err == nil || s.page.entries > entries) {
		s.guessed.add(file.named.display())
	}
	if doc.err != nil {
		return doc.err
	}
	if err != nil {
		s.resume = at
	}
	return err
}

func (s *search) showFile(doc *document, name path) error {
	c, lines, counted := doc.start(), 0, 0
	for lines == 0 || s.args.OutputMode == modeCount {
		found, ok := s.expression.next(&c)
		if !ok {
			break
		}
		lines += found.lastLine - max(counted, found.start.line-1)
		counted = found.lastLine
	}
	if lines == 0 || doc.err != nil || s.passOver() {
		return nil
	}
	entry := name.display()
	if s.args.OutputMode == modeCount {
		entry += fmt.Sprintf(":%d", lines)
	}
	if !s.page.add(entry + "\n") {
		return errPageFull
	}
	return nil
}

// passOver reports whether the argument offset swallows the next entry.
func (s *search) passOver() bool {
	if s.args.Offset == 0 {
		return false
	}
	s.args.Offset--
	return true
}

func (s *search) output(base path, more bool) host.Output {
	if s.page.entries == 0 {
		s.page.note("No matches.")
	}
	if s.guessed.count > 0 {
		s.page.note("Guessed the encoding Windows-1252 for %s", &s.guessed)
	}
	if s.skipped.count > 0 {
		s.page.note("Skipped %s", &s.skipped)
	}
	if !more {
		return host.Output{ToolReply: s.page.whole(), Sources: s.sources}
	}
	s.args.Path, s.args.Cursor = base.String(), s.resume.String()
	return host.Output{ToolReply: s.page.cut(s.tool, s.args), Sources: s.sources}
}

const maxTallyExamples = 5

// A tally counts files, and keeps a few to name.
type tally struct {
	count    int
	examples []string
}

func (t *tally) add(example string) {
	if t.count++; t.count <= maxTallyExamples {
		t.examples = append(t.examples, example)
	}
}

func (t *tally) String() string {
	if t.count == 1 {
		return "1 file: " + t.examples[0]
	}
	text := fmt.Sprintf("%d files: %s", t.count, strings.Join(t.examples, "; "))
	if t.count > len(t.examples) {
		text += fmt.Sprintf("; and %d more", t.count-len(t.examples))
	}
	return text
}
