package summarizer

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/builtin/internal/text"
)

// maxLineBytes keeps a summary small, whatever the model writes.
const maxLineBytes = 1200

// A reply is what the model made of a part.
type reply struct {
	part               string
	lines, unsupported []string
	// cut says that the model had more to say, and unusable that it gave neither a line nor NONE.
	cut, unusable bool
}

func readReply(answer abi.ChatReply, part, focus string, most int) reply {
	said := text.WithoutThinking(answer.Message.Content)
	whole := answer.FinishReason == abi.FinishStop
	if !whole {
		said = said[:max(strings.LastIndexByte(said, '\n'), lastSentenceEnd(said))]
	}
	all := statements(said)
	lines := distinct(all)
	// A model that repeats itself, or runs past the count, had nothing more to give.
	r := reply{part: part, cut: !whole && len(lines) < most && len(all) <= len(lines)+1}
	known, asked, flat := termsOf(part), termsOf(focus), key(part)
	for _, line := range lines {
		switch {
		case key(line) == "none":
		case strings.Contains(flat, key(line)) || supported(line, known, asked):
			r.lines = append(r.lines, text.Clip(line, maxLineBytes))
		default:
			r.unsupported = append(r.unsupported, text.Clip(line, maxLineBytes))
		}
	}
	r.unusable = len(r.lines) == 0 && len(r.unsupported) == len(lines)
	return r
}

// supported wants a third of a line's terms from the text. Those of the focus
// prove nothing: a refusal and an invention both repeat them.
func supported(line string, known, asked terms) bool {
	var own, found int
	for term := range termsOf(line) {
		if !asked[term] {
			if own++; known[term] {
				found++
			}
		}
	}
	return found > 0 && 3*found >= own
}

var (
	marker     = regexp.MustCompile(`^(?:[-*+–]\s+|[•·]\s*|\**\d{1,3}[.)]\**\s+|\d{1,3}[、．）]\s*|[（(]\d{1,3}[）)]\s*)`)
	sentence   = regexp.MustCompile(`.+?(?:[.!?] |[。！？]|$)`)
	jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"\s*:?`)
	jsonStart  = regexp.MustCompile("^\\s*(?:```\\w*\\s*)?[\\[{][\\s\\[{]*\"")
)

// statements reads a list in any of the forms that models choose, or else prose.
func statements(said string) (found []string) {
	if jsonStart.MatchString(said) {
		// String by string, since the whole may have been cut.
		for _, literal := range jsonString.FindAllString(said, -1) {
			if value := ""; json.Unmarshal([]byte(literal), &value) == nil {
				found = append(found, value)
			}
		}
	} else if found = listed(said); len(found) == 0 {
		for line := range strings.Lines(said) {
			if line = strings.TrimSpace(line); !strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "```") {
				found = append(found, sentence.FindAllString(line, -1)...)
			}
		}
	}
	for i := range found {
		found[i] = text.OneLine(found[i])
	}
	// What ends in a colon only announces.
	return slices.DeleteFunc(found, func(line string) bool {
		line = strings.TrimRight(line, "*")
		return !strings.ContainsFunc(line, isWordRune) || strings.HasSuffix(line, ":") || strings.HasSuffix(line, "：")
	})
}

// listed returns the items of a list, without the chatter around it. An indented line goes on from the last.
func listed(said string) (items []string) {
	for line := range strings.Lines(said) {
		trimmed := strings.TrimSpace(line)
		if mark := marker.FindString(trimmed); mark != "" {
			items = append(items, trimmed[len(mark):])
		} else if len(items) > 0 && trimmed != "" && (line[0] == ' ' || line[0] == '\t') {
			items[len(items)-1] += " " + trimmed
		}
	}
	return items
}

// lastSentenceEnd keeps the whole sentences of prose that was cut within its only line.
func lastSentenceEnd(said string) (end int) {
	if strings.Contains(said, "\n") || marker.MatchString(said) {
		return 0
	}
	for _, mark := range []string{". ", "。", `",`} {
		if at := strings.LastIndex(said, mark); at >= 0 {
			end = max(end, at+len(mark))
		}
	}
	return end
}

// key is the same for lines that differ only in case, spacing and their full stop.
func key(line string) string { return strings.Trim(strings.ToLower(text.OneLine(line)), "*.。") }

func distinct(lines []string) (kept []string) {
	seen := map[string]bool{}
	for _, line := range lines {
		if !seen[key(line)] {
			seen[key(line)], kept = true, append(kept, line)
		}
	}
	return kept
}
