package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/internal/prose"
	"github.com/airlock/airlock/internal/runes"
)

const (
	// Recall takes at most this fraction of a window.
	windowDivisor = 10
	// recallFloor leaves out an entry that shares only a stray word with the goal.
	recallFloor = 0.25
	// framingTokens is about what a guest adds around each recollection.
	framingTokens = 8
	// An entry gets an even share of the allowance, but is not worth having below minTextTokens.
	minTextTokens   = 16
	usualTextTokens = 80

	// countFuel is what counting a byte's tokens costs at the gate, in a meter's units.
	countFuel = 125

	gap = "…"
)

var _ host.Recaller = readTool{}

// Recall implements [host.Recaller].
func (t readTool) Recall(ctx context.Context, call host.Call, brief abi.Brief, window int64, count func(string) int64) ([]abi.Recollection, error) {
	room, query := min(t.options.RecallTokens, window/windowDivisor), queryOf(brief)
	// A grant of working memory in a run with no task recalls nothing, and is no fault.
	places, _ := reach(call, ReadTool, "", "")
	if room <= 0 || query == "" || len(places) == 0 {
		return nil, nil
	}
	found, err := t.search(ctx, call, places, Query{Text: query, Limit: maxLimit, floor: recallFloor})
	if err != nil {
		return nil, fmt.Errorf("recall from memory: %w", err)
	}
	var recalled []abi.Recollection
	var shown []Entry
	counted, countFree := 0, count
	count = func(text string) int64 {
		counted += len(text)
		return countFree(text)
	}
	for i, entry := range found.entries {
		source := describe(entry)
		overhead := count(source) + framingTokens
		share := min(room-overhead, max(room/int64(len(found.entries)-i)-overhead, usualTextTokens))
		if text := summarise(ctx, entry.Text, found.worth, share, count); text != "" {
			recalled, shown = append(recalled, abi.Recollection{Source: source, Text: text}), append(shown, entry)
			room -= overhead + count(text)
		}
		if err := charge(call, counted*countFuel); err != nil {
			return nil, err
		}
		counted = 0
	}
	if left := len(found.entries) - len(shown); left > 0 {
		found.notes = append(found.notes, fmt.Sprintf("%d more did not fit the allowance.", left))
	}
	if len(shown) == 0 && len(found.notes) == 0 {
		return nil, nil
	}
	switch err := t.recordShown(ctx, call, OpRecall, query, strings.Join(found.notes, " "), shown); {
	case errors.Is(err, abi.TooLarge):
		// Nothing reaches an agent unlogged, but it can work without its notes.
		if t.warn("nothing is recalled", err); len(shown) == 0 {
			return nil, nil
		}
		return []abi.Recollection{{Source: "the host", Text: "No notes are shown: memory is full."}}, nil
	case err != nil:
		return nil, fmt.Errorf("recall from memory: %w", err)
	}
	return recalled, nil
}

// queryOf takes what sets this brief apart from its siblings'.
func queryOf(brief abi.Brief) string {
	parts := []string{runes.Clip(brief.Goal, maxQueryBytes, ""), runes.Clip(string(brief.Input), maxQueryBytes/4, "")}
	for _, resource := range first(brief.Resources, maxQueryTerms) {
		parts = append(parts, runes.Clip(resource.Name, maxKeyBytes, ""))
	}
	return strings.TrimSpace(runes.Clip(strings.Join(parts, " "), maxQueryBytes, ""))
}

func describe(e Entry) string {
	text := fmt.Sprintf("%s memory %q version %d, by %s on %s", e.kind(), e.Key, e.Version, e.Source, e.Time.Format(time.DateOnly))
	if e.Stale {
		return "old, so reconfirm it: " + text
	}
	return text
}

// summarise keeps, in their order, the sentences that best match the query and
// that fit. Each place where it leaves something out has a gap.
func summarise(ctx context.Context, text string, worth map[string]float64, tokens int64, count func(string) int64) string {
	if count(text) <= tokens {
		return text
	}
	sentences := prose.Split(ctx, text)
	if tokens < minTextTokens || len(sentences) == 0 {
		return ""
	}
	analyser, scores, order := prose.NewAnalyser(), make([]float64, len(sentences)), make([]int, len(sentences))
	for i, sentence := range sentences {
		seen := map[string]bool{}
		eachTerm(analyser, sentence.Text, func(t term) {
			if !seen[t.text] {
				seen[t.text], scores[i] = true, scores[i]+worth[t.text]
			}
		})
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	summary, kept := "", make([]bool, len(sentences))
	for _, i := range first(order, shortlist) {
		kept[i] = true
		longer := join(sentences, kept)
		if count(longer) > tokens {
			break
		}
		summary = longer
	}
	return cmp.Or(summary, cut(sentences[order[0]].Text, tokens, count))
}

func join(sentences []prose.Sentence, kept []bool) string {
	var parts []string
	for i, sentence := range sentences {
		if kept[i] {
			parts = append(parts, sentence.Text)
		} else if i == 0 || kept[i-1] {
			parts = append(parts, gap)
		}
	}
	return strings.Join(parts, " ")
}

// cut returns as much of the start of a sentence as fits.
func cut(sentence string, tokens int64, count func(string) int64) (fitting string) {
	sort.Search(len(sentence), func(n int) bool {
		start := runes.Clip(sentence, n+1, "") + gap
		if count(start) > tokens {
			return true
		}
		fitting = start
		return false
	})
	return fitting
}
