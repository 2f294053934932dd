package offline

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host/internal/prose"
)

// A task is what a prompt asks: questions, and the texts to search.
type task struct {
	questions []question
	texts     []string
	// points is above zero if a summary is wanted. The questions are then its focus.
	points int
}

type question struct {
	// label is the question's number with its full stop, or empty.
	label string
	text  string
}

var (
	numberedLine = regexp.MustCompile(`^(\d{1,9}\.)(\s|$)`)
	summaryLine  = regexp.MustCompile(`^Summari[sz]e in at most ([1-9]\d?) points?\.$`)
)

func parse(ctx context.Context, messages []abi.Message) task {
	last := len(messages) - 1
	for last >= 0 && messages[last].Role != abi.RoleUser {
		last--
	}
	if last < 0 {
		return task{}
	}
	if t, ok := parseSummary(messages[last].Content); ok {
		return t
	}
	if t, ok := parseNumbered(messages[last].Content); ok {
		t.texts = append(earlierTexts(messages[:last]), t.texts...)
		return t
	}
	text, line := cutLastLine(messages[last].Content)
	if asked, ok := strings.CutPrefix(line, "Question:"); ok {
		return task{questions: []question{{text: asked}}, texts: []string{text}}
	}
	return parseFreeForm(ctx, messages[:last+1], messages[last+1:])
}

// parseNumbered reads from the end, so that no block inside the text, which is
// untrusted, can pass for the questions.
func parseNumbered(text string) (task, bool) {
	var questions []question
	for {
		var line string
		text, line = cutLastLine(text)
		match := numberedLine.FindStringSubmatch(line)
		if match == nil {
			slices.Reverse(questions)
			return task{questions: questions, texts: []string{text}}, line == "Questions:" && len(questions) > 0
		}
		questions = append(questions, question{label: match[1], text: line[len(match[0]):]})
	}
}

// earlierTexts is what users and tools have said, without the questions asked before.
func earlierTexts(messages []abi.Message) (texts []string) {
	for _, message := range messages {
		if message.Role != abi.RoleUser && message.Role != abi.RoleTool {
			continue
		}
		if t, ok := parseNumbered(message.Content); ok {
			message.Content = t.texts[0]
		}
		texts = append(texts, message.Content)
	}
	return texts
}

// parseSummary also reads from the end. A list without "Focus:" is part of the text.
func parseSummary(message string) (task, bool) {
	text, line := cutLastLine(message)
	match := summaryLine.FindStringSubmatch(line)
	if match == nil {
		return task{}, false
	}
	t := task{texts: []string{text}}
	t.points, _ = strconv.Atoi(match[1])
	var focus []question
	for text, line = cutLastLine(text); strings.HasPrefix(line, "- "); text, line = cutLastLine(text) {
		focus = append(focus, question{text: line[len("- "):]})
	}
	if line == "Focus:" {
		slices.Reverse(focus)
		t.questions, t.texts = focus, []string{text}
	}
	return t, true
}

// parseFreeForm takes the messages up to the user's last, and those after it.
func parseFreeForm(ctx context.Context, messages, later []abi.Message) task {
	at, asked, rest := findQuestion(ctx, messages)
	t := task{questions: []question{{text: asked}}}
	for i, message := range slices.Concat(messages, later) {
		if i == at {
			t.texts = append(t.texts, rest...)
		} else if message.Role == abi.RoleUser || message.Role == abi.RoleTool {
			t.texts = append(t.texts, message.Content)
		}
	}
	return t
}

// findQuestion returns the question, the index of its message and the rest of
// that message. A question from before the assistant last spoke has had its answer.
func findQuestion(ctx context.Context, messages []abi.Message) (at int, asked string, rest []string) {
	for i, message := range slices.Backward(messages) {
		if message.Role == abi.RoleAssistant {
			break
		}
		if message.Role != abi.RoleUser {
			continue
		}
		for _, s := range slices.Backward(prose.Split(ctx, message.Content)) {
			if prose.IsQuestion(s.Text) {
				return i, s.Text, []string{message.Content[:s.Offset], message.Content[s.Offset+len(s.Text):]}
			}
		}
	}
	at = len(messages) - 1
	text, line := cutLastLine(messages[at].Content)
	return at, line, []string{text}
}

// cutLastLine returns the last line that is not blank, and all before it.
func cutLastLine(text string) (before, line string) {
	text = strings.TrimRight(text, " \t\r\n")
	start := strings.LastIndexByte(text, '\n') + 1
	return text[:start], strings.TrimSpace(text[start:])
}
