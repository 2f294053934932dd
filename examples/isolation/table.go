package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/airlock/airlock/abi"
)

func saveRow(path string, r row) error {
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(r), file.Close())
}

func loadRows(path string) (rows []row, _ error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	for i, line := range bytes.Split(bytes.TrimPrefix(text, []byte("\uFEFF")), []byte("\n")) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var r row
		if err = abi.Decode(line, &r); err == nil {
			_, err = armNamed(r.Arm)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
		rows = append(rows, r)
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("%s holds no figures", path)
	}
	return rows, nil
}

// A trial is the rows that can be compared: one model on one corpus.
type trial struct {
	title string
	rows  []row
}

// trialsOf puts the arms in order. Of an arm that was run twice, the later row counts.
func trialsOf(rows []row) (trials []*trial) {
	names := armNames()
	for _, r := range rows {
		title := fmt.Sprintf("%s, %s: %s, %s", r.Model, r.Language, counted(r.Files, "file"), counted(r.Questions, "question"))
		at := slices.IndexFunc(trials, func(t *trial) bool { return t.title == title })
		if at < 0 {
			at, trials = len(trials), append(trials, &trial{title: title})
		}
		t := trials[at]
		t.rows = append(slices.DeleteFunc(t.rows, func(earlier row) bool { return earlier.Arm == r.Arm }), r)
		slices.SortFunc(t.rows, func(a, b row) int { return cmp.Compare(slices.Index(names, a.Arm), slices.Index(names, b.Arm)) })
	}
	return trials
}

func (r row) title() string {
	a, _ := armNamed(r.Arm)
	if r.Failure != "" {
		return a.title + " (failed)"
	}
	return a.title
}

func table(trials []*trial) string {
	var tables []string
	for _, t := range trials {
		var base abi.Usage
		if t.rows[0].Arm == baseline {
			base = t.rows[0].Usage
		}
		lines := []string{
			"**" + t.title + "**\n",
			"| Arm | Parent peak | Child peak | Compactions | Tokens billed | Calls | Sources finished | Answers present | Verified |",
			"|---|--:|--:|--:|--:|--:|--:|--:|--:|",
		}
		for _, r := range t.rows {
			lines = append(lines, fmt.Sprintf("| %s | %s | %s | %d | %s | %d | %d | %d | %d |", r.title(),
				compared(r.Usage.PeakWindow, base.PeakWindow), grouped(r.ChildPeak), r.Compactions,
				compared(r.Usage.TotalTokens, base.TotalTokens), r.Usage.ModelCalls, r.Finished, r.Present, r.Verified))
		}
		tables = append(tables, strings.Join(lines, "\n")+"\n")
	}
	return strings.Join(tables, "\n")
}

// compared adds a figure's share of the baseline's, if there is one.
func compared(figure, base int64) string {
	if base == 0 {
		return grouped(figure)
	}
	return fmt.Sprintf("%s (%.0f%%)", grouped(figure), 100*float64(figure)/float64(base))
}

func grouped(figure int64) string {
	if figure < 1000 {
		return strconv.FormatInt(figure, 10)
	}
	return fmt.Sprintf("%s,%03d", grouped(figure/1000), figure%1000)
}

func counted(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
