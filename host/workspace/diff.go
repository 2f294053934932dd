package workspace

import (
	"slices"
	"sort"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// maxComparedLines bounds a comparison's memory. Past it, all that lies between
// the first and the last difference counts as replaced.
const maxComparedLines = 1 << 20

// A run is a number of lines that two texts share, and where they start in each.
type run struct{ before, after, lines int }

type runs []run

func (all *runs) add(next run) {
	if n := len(*all) - 1; n >= 0 && (*all)[n].before+(*all)[n].lines == next.before && (*all)[n].after+(*all)[n].lines == next.after {
		(*all)[n].lines += next.lines
	} else if next.lines > 0 {
		*all = append(*all, next)
	}
}

// commonRuns compares two texts in O(n log n). The search in package lcs gives
// up after a hundred differences, which keeps it linear but would make it crude
// on long texts, so it gets only the gaps between lines that occur once in each.
func commonRuns(before, after string) (common runs) {
	head := before[:commonPrefix(before, after)]
	if before != after {
		head = head[:strings.LastIndexByte(head, '\n')+1]
	}
	before, after = before[len(head):], after[len(head):]
	tail := before[len(before)-commonSuffix(before, after):]
	if !startsLine(before, tail) || !startsLine(after, tail) {
		tail = tail[len(firstLine(tail)):]
	}
	before, after = before[:len(before)-len(tail)], after[:len(after)-len(tail)]

	skipped := countLines(head)
	common.add(run{0, 0, skipped})
	if countLines(before)+countLines(after) <= maxComparedLines {
		a, b := slices.Collect(strings.Lines(before)), slices.Collect(strings.Lines(after))
		i, j := 0, 0
		for _, anchor := range append(anchors(a, b), run{len(a), len(b), 0}) {
			common.addGap(a[i:anchor.before], b[j:anchor.after], skipped+i, skipped+j)
			common.add(run{skipped + anchor.before, skipped + anchor.after, anchor.lines})
			i, j = anchor.before+1, anchor.after+1
		}
	}
	common.add(run{skipped + countLines(before), skipped + countLines(after), countLines(tail)})
	return common
}

// addGap compares lines that start at the given numbers.
func (all *runs) addGap(a, b []string, before, after int) {
	if len(a) == 0 || len(b) == 0 {
		return
	}
	i, j := 0, 0
	for _, d := range append(lcs.DiffLines(a, b), lcs.Diff{Start: len(a), ReplStart: len(b)}) {
		// Evidence rests on this, so it is checked.
		if d.Start >= i && d.ReplStart >= j && slices.Equal(a[i:d.Start], b[j:d.ReplStart]) {
			all.add(run{before + i, after + j, d.Start - i})
		}
		i, j = max(i, d.End), max(j, d.ReplEnd)
	}
}

// anchors returns the longest series of lines that occur once in a, once in b, and in the same order.
func anchors(a, b []string) []run {
	type tally struct{ inA, inB, atB int32 }
	seen := make(map[string]tally, len(b))
	for j, line := range b {
		seen[line] = tally{inB: seen[line].inB + 1, atB: int32(j)}
	}
	for _, line := range a {
		if t, ok := seen[line]; ok {
			t.inA++
			seen[line] = t
		}
	}
	// ends[n] is the line of a that ends the best series of n+1 lines so far.
	var ends []int
	atB, previous := make([]int, len(a)), make([]int, len(a))
	for i, line := range a {
		if t := seen[line]; t.inA == 1 && t.inB == 1 {
			atB[i] = int(t.atB)
			n := sort.Search(len(ends), func(n int) bool { return atB[ends[n]] > atB[i] })
			if n > 0 {
				previous[i] = ends[n-1]
			}
			if n == len(ends) {
				ends = append(ends, i)
			}
			ends[n] = i
		}
	}
	series := make([]run, len(ends))
	for n, i := range slices.Backward(ends) {
		if n+1 < len(ends) {
			i = previous[series[n+1].before]
		}
		series[n] = run{i, atB[i], 1}
	}
	return series
}

func startsLine(text, suffix string) bool {
	return len(text) == len(suffix) || text[len(text)-len(suffix)-1] == '\n'
}

func countLines(text string) int {
	if text == "" {
		return 0
	}
	return 1 + strings.Count(text[:len(text)-1], "\n")
}

func commonPrefix(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

func commonSuffix(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return n
}
