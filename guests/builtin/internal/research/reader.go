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
	Unsupported int        `json:"unsupported,omitempty"`
	Cut         *shortfall `json:"cut,omitempty"`
}

// A shortfall says why a result rests on less than the whole file.
type shortfall struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

type reader struct {
	layout
	document *document
	oversize oversize

	found       [][]finding
	unsupported int
	cut         *shortfall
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
		if len(r.found[i]) <= answersPerQuestion {
			continue
		}
		var weighed bool
		if r.found[i], weighed, err = choose(run, r.window, question, r.found[i]); err != nil {
			return abi.Result{}, err
		} else if !weighed {
			r.cut = cmp.Or(r.cut, &shortfall{"not_compared", "its findings could not be compared, so the first were kept"})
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
	var news strings.Builder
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
		fmt.Fprintf(&news, "%d. %s (line %d)\n", question+1, backing.answer, evidence.Line)
	}
	entry := abi.LogEntry{Step: fmt.Sprintf("read lines %d to %d", r.document.start.line, r.document.lastLine(p)), Status: "done", Detail: news.String()}
	if reply.FinishReason != abi.FinishStop {
		entry.Status = "cut"
	}
	r.run.Log(entry)
	if reply.FinishReason == abi.FinishStop {
		return nil
	}
	// A reply that was cut goes on with the questions that it did not reach, as long as that gains any.
	questions = slices.DeleteFunc(slices.Clone(questions), func(question int) bool { return answered[question] })
	if len(answered) > 0 && len(questions) > 0 {
		return r.ask(p, questions)
	}
	r.replyCut, r.cut = true, cmp.Or(r.cut, &shortfall{"reply_cut", "the model's reply was cut"})
	return nil
}

func (r *reader) result() abi.Result {
	answers, evidence := flatten(r.found)
	result := abi.Result{Evidence: evidence, Truncated: r.cut != nil}
	result.Output, _ = json.Marshal(readerOutput{Answers: answers, Unsupported: r.unsupported, Cut: r.cut})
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
	case r.cut != nil:
		result.Status, result.Conclusion = abi.Empty, "Nothing was found in "+r.document.name+", but "+r.cut.Message+"."
	default:
		result.Status, result.Conclusion = abi.Empty, "Nothing in "+r.document.name+" answers the goal."
	}
	return result
}
