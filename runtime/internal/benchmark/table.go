package main

import (
	"cmp"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

// A relation is how a ratio reads.
type relation string

const (
	faster    relation = "faster"
	smaller   relation = "smaller"
	theTime   relation = "the time"
	addedTime relation = "the time, adding"
)

// A row compares two contenders of one race, round by round.
type row struct {
	measure          string
	subject, against *contender
	relation         relation
	// target is zero where the ratio is only reported.
	target float64
}

func (r row) skipped() skip { return cmp.Or(r.subject.skipped, r.against.skipped) }

func (r row) higherIsBetter() bool { return r.relation == faster || r.relation == smaller }

func (r row) cells() []string {
	cells := []string{r.measure, r.subject.name, r.figure(r.subject), r.against.name, r.figure(r.against)}
	if r.skipped() != "" {
		return append(cells, "", "", r.goal(), "skipped: "+string(r.skipped()))
	}
	var ratios, differences []float64
	for round, own := range r.subject.figures {
		other := r.against.figures[round]
		ratio := own / other
		if r.higherIsBetter() {
			ratio = other / own
		}
		ratios, differences = append(ratios, ratio), append(differences, own-other)
	}
	reading := digits(median(ratios)) + "× " + string(r.relation)
	if r.relation == addedTime {
		reading += " " + duration(median(differences))
	}
	return append(cells, reading, digits(slices.Min(ratios))+" to "+digits(slices.Max(ratios)), r.goal(), r.verdict(median(ratios)))
}

func (r row) figure(c *contender) string {
	switch {
	case c.skipped != "":
		return ""
	case r.relation == smaller:
		return digits(median(c.figures)/1024) + " KiB"
	}
	return duration(median(c.figures))
}

func (r row) goal() string {
	switch {
	case r.target == 0:
		return "report"
	case r.higherIsBetter():
		return fmt.Sprintf("%g× or more", r.target)
	}
	return fmt.Sprintf("%g× or less", r.target)
}

// verdict gives the distance to the target as a share of the target.
func (r row) verdict(ratio float64) string {
	if r.target == 0 {
		return ""
	}
	word := "missed"
	if ratio == r.target || ratio > r.target == r.higherIsBetter() {
		word = "met"
	}
	return fmt.Sprintf("%s by %.1f%%", word, 100*math.Abs(ratio/r.target-1))
}

// table is in Markdown, with its columns aligned.
func table(rows []row) string {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 1, ' ', 0)
	line := func(cells []string) { _, _ = fmt.Fprintf(columns, "| %s\t|\n", strings.Join(cells, "\t| ")) }
	heads := []string{"Measure", "Of", "Figure", "Against", "Figure", "Median ratio", "Range", "Target", "Verdict"}
	line(heads)
	line(slices.Repeat([]string{"---"}, len(heads)))
	for i, r := range rows {
		if i > 0 && r.measure == rows[i-1].measure {
			r.measure = ""
		}
		line(r.cells())
	}
	_ = columns.Flush()
	return text.String()
}

// method is the line above the table.
func (s settings) method() string {
	what := fmt.Sprintf("Medians of %d rounds (of memory, %d)", s.rounds, min(s.rounds, memoryRounds))
	if s.smoke {
		what = "A smoke run, whose figures mean nothing"
	}
	if s.cpuTime {
		what += ", in CPU time"
	}
	return fmt.Sprintf("%s, on %d cores of %s/%s with %s.", what, runtime.GOMAXPROCS(0), runtime.GOOS, runtime.GOARCH, runtime.Version())
}

func median(figures []float64) float64 {
	sorted := slices.Sorted(slices.Values(figures))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func duration(seconds float64) string { return digits(seconds*1000) + " ms" }

// digits keeps three that are significant, and never uses an exponent.
func digits(value float64) string {
	decimals := 0
	for scaled := math.Abs(value); scaled < 99.95 && decimals < 4; scaled *= 10 {
		decimals++
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}
