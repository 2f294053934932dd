package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
)

// A question's Answer serves only to score, and its Source also to choose a subset.
type question struct{ Question, Answer, Source string }

// A corpus is the files and questions of one language.
type corpus struct {
	language, dir string
	files         []string
	questions     []question
}

// loadCorpus takes the first so many questions, then the files that answer them,
// then the first of the other files. Zero takes all.
func loadCorpus(data, language string, files, questions uint) (corpus, error) {
	c := corpus{language: language, dir: filepath.Join(data, language)}
	path := filepath.Join(data, "questions."+language+".json")
	text, err := os.ReadFile(path)
	if err != nil {
		return c, fmt.Errorf("%w: name the data's folder with --data", err)
	}
	if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\uFEFF")), &c.questions); err != nil {
		return c, fmt.Errorf("%s: %w", path, err)
	}
	if c.questions = first(c.questions, questions); len(c.questions) == 0 {
		return c, fmt.Errorf("%s holds no question", path)
	}
	entries, err := os.ReadDir(c.dir)
	if err != nil {
		return c, err
	}
	var others []string
	for _, entry := range entries {
		if slices.ContainsFunc(c.questions, func(q question) bool { return q.Source == entry.Name() }) {
			c.files = append(c.files, entry.Name())
		} else if !entry.IsDir() {
			others = append(others, entry.Name())
		}
	}
	if 0 < files && files < uint(len(c.files)) {
		return c, fmt.Errorf("the answers to %d questions lie in %d files: raise --files or lower --questions", len(c.questions), len(c.files))
	}
	for i, q := range c.questions {
		if strings.TrimSpace(q.Question) == "" || q.Answer == "" || !slices.Contains(c.files, q.Source) {
			return c, fmt.Errorf("%s: entry %d needs a question, an answer, and a source in %s", path, i+1, c.dir)
		}
	}
	c.files = first(append(c.files, others...), files)
	return c, nil
}

func first[T any](items []T, count uint) []T {
	if count == 0 {
		return items
	}
	return items[:min(count, uint(len(items)))]
}

// copyTo makes a workspace of the chosen files, far from the answers.
func (c corpus) copyTo(dir string) error {
	for _, name := range c.files {
		text, err := os.ReadFile(filepath.Join(c.dir, name))
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name), text, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (c corpus) goal() string {
	var lines []string
	for _, q := range c.questions {
		lines = append(lines, strings.Join(strings.Fields(q.Question), " "))
	}
	return strings.Join(lines, "\n")
}

// An answer is an item of every arm's output. Its numbers are indexes.
type answer struct {
	Question, Evidence int
	Answer             string
}

// answersScored keeps an arm from scoring by returning everything.
const answersScored = 2

// score counts the questions whose expected words are in an answer or its quotation,
// and those for which the host also found that quotation in the right file.
func (c corpus) score(answers []answer, evidence []abi.Evidence) (present, verified int) {
	for i, q := range c.questions {
		given := slices.DeleteFunc(slices.Clone(answers), func(a answer) bool { return a.Question != i })
		given = first(given, answersScored)
		if slices.ContainsFunc(given, func(a answer) bool {
			return strings.Contains(a.Answer, q.Answer) || strings.Contains(evidence[a.Evidence].Quote, q.Answer)
		}) {
			present++
		}
		if slices.ContainsFunc(given, func(a answer) bool {
			cited := evidence[a.Evidence]
			return cited.Verified && cited.Source == q.Source && strings.Contains(cited.Quote, q.Answer)
		}) {
			verified++
		}
	}
	return present, verified
}
