package offline

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
)

const nothingFound = "NONE"

var breaksToSpaces = strings.NewReplacer("\r\n", " ", "\n", " ", "\r", " ")

// A line is one line of the answer, and the index of its finding.
type line struct {
	finding int
	text    string
}

// write returns as many whole lines as fit. If none does, the answer is empty:
// NONE would claim that there was nothing to find.
func write(ctx context.Context, found []finding, maxTokens int64, count func(string) int64) (string, abi.FinishReason) {
	lines, reason := []line{{text: nothingFound}}, abi.FinishStop
	if len(found) > 0 {
		lines, reason = pick(ctx, found, maxTokens, count)
	}
	// The parts' counts need not add up to the whole's, so that is checked too.
	for drop := 1; len(lines) > 0; drop *= 2 {
		if text := join(lines); count(text) <= maxTokens {
			return text, reason
		}
		lines, reason = lines[:max(0, len(lines)-drop)], abi.FinishLength
	}
	return "", abi.FinishLength
}

// pick returns the lines that fit, the most needed first: no question gets a
// second sentence unless all have their first. It stops early when ctx ends.
func pick(ctx context.Context, found []finding, room int64, count func(string) int64) ([]line, abi.FinishReason) {
	var lines []line
	reason := abi.FinishStop
	// Many questions can share one long sentence.
	costs := map[string]int64{}
	for place := 0; place < 2 && reason == abi.FinishStop; place++ {
		for i, f := range found {
			if place >= len(f.sentences) || ctx.Err() != nil {
				continue
			}
			sentence := f.sentences[place]
			if _, known := costs[sentence]; !known {
				costs[sentence] = count(f.format(sentence)[len(f.label):] + "\n")
			}
			cost := count(f.label) + costs[sentence]
			// The last line's break is never written.
			if cost-1 > room {
				reason = abi.FinishLength
				continue
			}
			lines, room = append(lines, line{i, f.format(sentence)}), room-cost
		}
	}
	return lines, reason
}

func (f finding) format(sentence string) string {
	sentence = breaksToSpaces.Replace(sentence)
	if f.label == "" {
		return sentence
	}
	return f.label + " " + sentence
}

// join puts the lines in the order of their questions.
func join(lines []line) string {
	lines = slices.Clone(lines)
	slices.SortStableFunc(lines, func(a, b line) int { return cmp.Compare(a.finding, b.finding) })
	texts := make([]string, len(lines))
	for i, l := range lines {
		texts[i] = l.text
	}
	return strings.Join(texts, "\n")
}
