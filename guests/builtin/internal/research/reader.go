package research

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk"
)

type readerInput struct {
	Path string `json:"path,omitempty"`
	// Questions stand in for the goal's, which would have to fit the window all at once.
	Questions []string `json:"questions,omitempty"`
	Window    int64    `json:"window,omitempty"`
	Oversize  oversize `json:"oversize,omitempty"`
}

type readerOutput struct {
	Answers []answer `json:"answers"`
	// Skipped says why the file is not text that can be read.
	Skipped string `json:"skipped,omitempty"`
	// Unsupported counts the lines of the model's replies that were left out.
	Unsupported int `json:"unsupported,omitempty"`
	// CutAtLine is the last line that was read of a file that was truncated.
	CutAtLine int `json:"cut_at_line,omitempty"`
}

type reader struct {
	layout
	document *document
	oversize oversize

	found       [][]finding
	unsupported int
	cutAtLine   int
	replyCut    bool
}

// Reader answers the goal's questions from one file.
func Reader(run *sdk.Run, input readerInput) (abi.Result, error) {
	r := &reader{layout: layout{run: run, instructions: withBrief(readerInstructions, run.Brief)}, oversize: input.Oversize}
	var err error
	if r.questions, err = questionsOf(cmp.Or(strings.Join(input.Questions, "\n"), run.Brief.Goal)); err != nil {
		return abi.Result{}, err
	}
	r.found = make([][]finding, len(r.questions))
	if r.window, err = window(run, cmp.Or(input.Window, defaultWindow)); err != nil {
		return abi.Result{}, err
	}
	if r.document, err = openDocument(run, input.Path, 5*int(r.window)); err != nil {
		return notRead(err)
	}
	if err = r.read(); errors.Is(err, errThoughtOnly) {
		r.thinkingTokens = r.window / 2
		err = r.read()
	}
	if err != nil {
		return abi.Result{}, err
	}
	for i, question := range r.questions {
		if len(r.found[i]) > answersPerQuestion {
			if r.found[i], _, err = choose(run, r.window, question, r.found[i]); err != nil {
				return abi.Result{}, err
			}
		}
	}
	return r.result(), nil
}

// notRead reports a file that is not text as skipped, since nothing went wrong.
func notRead(err error) (abi.Result, error) {
	refusal, _ := errors.AsType[*abi.Error](err)
	if refusal == nil || refusal.Code != abi.Unsupported && refusal.Code != abi.TooLarge {
		return abi.Result{}, err
	}
	output, err := json.Marshal(readerOutput{Answers: []answer{}, Skipped: string(refusal.Code)})
	return abi.Result{Status: abi.Empty, Conclusion: refusal.Message, Output: output}, err
}

var errThoughtOnly = errors.New("the model needs room to think")

func (r *reader) ask(p *part, questions []int) error {
	if strings.TrimSpace(p.text) == "" {
		return nil
	}
	reply, err := r.run.Chat(r.chat(p.text, questions))
	if err != nil {
		return err
	}
	if thoughtOnly(reply) && r.thinkingTokens == 0 {
		return errThoughtOnly
	}
	text, answered := newSearchable(p.text), map[int]bool{}
	for _, c := range parseClaims(withoutThinking(reply.Message.Content), len(questions)) {
		if c.question < 0 {
			r.unsupported++
			continue
		}
		question := questions[c.question]
		backing, supported := text.support(c, r.questions[question])
		if !supported {
			r.unsupported++
			continue
		}
		evidence, err := r.document.evidence(p, backing.span)
		if err != nil {
			return err
		}
		r.found[question] = appendNew(r.found[question], finding{backing.answer, evidence})
		answered[question] = true
	}
	if reply.FinishReason == abi.FinishStop {
		return nil
	}
	// A reply that was cut goes on with the questions that it did not reach, as long as that gains any.
	questions = slices.DeleteFunc(slices.Clone(questions), func(question int) bool { return answered[question] })
	if len(answered) > 0 && len(questions) > 0 {
		return r.ask(p, questions)
	}
	r.replyCut = true
	return nil
}

func (r *reader) result() abi.Result {
	answers, evidence := flatten(r.found)
	result := abi.Result{Evidence: evidence, Truncated: r.replyCut || r.cutAtLine > 0}
	result.Output, _ = json.Marshal(readerOutput{Answers: answers, Unsupported: r.unsupported, CutAtLine: r.cutAtLine})
	doubt(&result, unsupportedLines, r.unsupported)
	var lines []string
	for _, a := range answers {
		lines = append(lines, fmt.Sprintf("%d. %s", a.Question+1, a.Answer))
	}
	switch {
	case len(answers) > 0:
		result.Conclusion = strings.Join(lines, "\n")
	case r.replyCut:
		result.Failure = abi.Failf(abi.AgentFailed, "the model's reply was cut before it gave an answer that the file supports")
	case r.cutAtLine > 0:
		result.Status, result.Conclusion = abi.Empty, fmt.Sprintf("Nothing in %s up to line %d answers the goal. The rest was not read.", r.document.name, r.cutAtLine)
	default:
		result.Status, result.Conclusion = abi.Empty, "Nothing in "+r.document.name+" answers the goal."
	}
	return result
}
