// Package research holds two agents: Research, which answers questions over a
// folder, and Reader, to which it hands each file.
package research

import (
	"cmp"
	"errors"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk"
)

type input struct {
	ReaderWindow int64    `json:"reader_window"`
	Oversize     oversize `json:"oversize"`
	Include      []string `json:"include"`
	Exclude      []string `json:"exclude"`
	DryRun       bool     `json:"dry_run"`
}

// Research gives each file to a reader, and answers from what they found. Their
// quotations are all that its model sees of a file.
func Research(run *sdk.Run, in input) (abi.Result, error) {
	questions, err := questionsOf(run.Brief.Goal)
	if err != nil {
		return abi.Result{}, err
	}
	in.ReaderWindow = cmp.Or(in.ReaderWindow, defaultWindow)
	ownWindow, err := window(run, max(in.ReaderWindow, defaultWindow))
	if err != nil {
		return abi.Result{}, err
	}
	s := &survey{run: run, input: in, questions: questions}
	if err := s.list(); err != nil {
		return abi.Result{}, err
	}
	if in.DryRun {
		return s.dryRun()
	}
	if err := s.rank(); err != nil {
		return abi.Result{}, err
	}
	if err := s.readAll(); err != nil {
		return abi.Result{}, err
	}
	s.saveFileList()
	if err := s.checkpoint(); err != nil {
		return abi.Result{}, err
	}
	found := s.findings()
	for i, question := range questions {
		best, weighed, err := choose(run, ownWindow, question, found[i])
		if err != nil {
			return abi.Result{}, err
		}
		if !weighed {
			s.unweighed++
			s.dropped = s.dropped || len(found[i]) > min(len(best), answersPerQuestion)
		}
		found[i] = best
	}
	return s.report(found), nil
}

func questionsOf(goal string) (questions []string, _ error) {
	for line := range strings.FieldsFuncSeq(goal, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line = strings.TrimSpace(strings.TrimPrefix(line, "\uFEFF")); line != "" {
			questions = append(questions, line)
		}
	}
	if len(questions) == 0 {
		return nil, errors.New("the goal holds no question")
	}
	return questions, nil
}

// A finding is an answer to one question, with the words that support it.
type finding struct {
	answer   string
	evidence abi.Evidence
}

// An answer is a finding in a result's output.
type answer struct {
	// Question counts from 0, as does Evidence, which points into the result's evidence.
	Question int    `json:"question"`
	Answer   string `json:"answer"`
	Evidence int    `json:"evidence"`
}

// answersPerQuestion is how many findings an agent returns for a question.
const answersPerQuestion = 2

// flatten lists the best findings of each question, as a result holds them.
func flatten(found [][]finding) (answers []answer, evidence []abi.Evidence) {
	answers = []answer{}
	for question, findings := range found {
		for _, f := range findings[:min(len(findings), answersPerQuestion)] {
			answers = append(answers, answer{Question: question, Answer: f.answer, Evidence: len(evidence)})
			evidence = append(evidence, f.evidence)
		}
	}
	return answers, evidence
}
