package prose

import (
	"context"
	"regexp"
	"strings"
	"unicode"
)

// shortLine is the length under which a line was ended on purpose, not wrapped.
const shortLine = 30

// A Sentence is a piece of a text that can be an answer.
type Sentence struct {
	Text   string
	Offset int
	// Paragraph is the same for sentences that no blank line divides.
	Paragraph int
	IsHeading bool
}

var (
	headingMarker = regexp.MustCompile(`^#{1,6}\s+`)
	// Longer numbers are years that happen to start a wrapped line.
	listMarker = regexp.MustCompile(`^([-*+•]|\d{1,3}[.)])\s+(\[[ xX]\]\s+)?`)
)

// Split returns the sentences of plain text or Markdown, without the markers
// of headings, lists and quotations. It stops early when ctx ends.
func Split(ctx context.Context, text string) []Sentence {
	s := splitter{ctx: ctx, text: text}
	offset := 0
	for line := range strings.Lines(text) {
		if ctx.Err() != nil {
			break
		}
		s.addLine(offset, line)
		offset += len(line)
	}
	s.flush()
	return s.sentences
}

// A splitter gathers lines into blocks, within which a line break is only a space.
type splitter struct {
	ctx       context.Context
	text      string
	sentences []Sentence
	paragraph int
	inCode    bool

	// The open block is text[start:end], and its last line has lastWidth bytes.
	start, end, lastWidth int
}

func (s *splitter) addLine(offset int, line string) {
	line = strings.TrimRightFunc(line, unicode.IsSpace)
	end := offset + len(line)
	body := strings.TrimLeft(line, " \t>\uFEFF")
	switch {
	case strings.HasPrefix(body, "```") && strings.Count(body, "```") == 1, strings.HasPrefix(body, "~~~"):
		s.endParagraph()
		s.inCode = !s.inCode
	case body == "":
		s.endParagraph()
	case !strings.ContainsFunc(body, isWordRune):
		s.flush()
	case s.inCode || body[0] == '|':
		s.flush()
		s.emit(end-len(body), end, false)
	case headingMarker.MatchString(body):
		s.endParagraph()
		s.emit(end-len(body)+len(headingMarker.FindString(body)), end, true)
		s.endParagraph()
	default:
		marker := listMarker.FindString(body)
		if marker != "" || s.lastWidth < shortLine && !startsLower(body) {
			s.flush()
		}
		if s.start == s.end {
			s.start = end - len(body) + len(marker)
		}
		s.end, s.lastWidth = end, len(line)
	}
}

func (s *splitter) endParagraph() {
	s.flush()
	s.paragraph++
}

// flush cuts the open block into sentences.
func (s *splitter) flush() {
	for s.start < s.end && s.ctx.Err() == nil {
		length, ended := firstSentence(s.text[s.start:s.end])
		text := s.text[s.start : s.start+length]
		if length > maxSentence || !ended && !isWrapped(text) {
			// These are records, such as a log's, and each line stands alone.
			for line := range strings.Lines(text) {
				s.emit(s.start, s.start+len(line), false)
				s.start += len(line)
			}
			continue
		}
		s.emit(s.start, s.start+length, false)
		s.start += length
	}
	s.start = s.end
}

func (s *splitter) emit(start, end int, isHeading bool) {
	for start < end {
		piece := FirstPiece(s.text[start:end])
		text := strings.TrimLeftFunc(piece, func(r rune) bool { return unicode.IsSpace(r) || r == '>' })
		start += len(piece)
		if strings.ContainsFunc(text, isWordRune) {
			s.sentences = append(s.sentences, Sentence{strings.TrimSpace(text), start - len(text), s.paragraph, isHeading})
		}
	}
}

// isWrapped reports whether a later line carries on from the one before it.
func isWrapped(text string) bool {
	_, later, _ := strings.Cut(strings.TrimSpace(text), "\n")
	for line := range strings.Lines(later) {
		if startsLower(strings.TrimLeft(line, " \t>")) {
			return true
		}
	}
	return false
}
