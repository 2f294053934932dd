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
	Path string `json:"path"`
}

type readerOutput struct {
	Answers []answer `json:"answers"`
	// Skipped says why the file is not text that can be read.
	Skipped string `json:"skipped,omitempty"`
	// Unsupported counts the lines of the model's replies that were left out.
	Unsupported int `json:"unsupported,omitempty"`
}

type reader struct {
	run          *sdk.Run
	document     *document
	questions    []string
	instructions string
	window       int64
	// thinkingTokens is the least cap for a reply, once the model has shown that it thinks first.
	thinkingTokens int64

	found       [][]finding
	unsupported int
	truncated   bool
}

// Reader answers the goal's questions from one file, in as many parts as its window needs.
func Reader(run *sdk.Run, input readerInput) (abi.Result, error) {
	r := &reader{run: run, instructions: withBrief(readerInstructions, run.Brief)}
	var err error
	if r.questions, err = questionsOf(run.Brief); err != nil {
		return abi.Result{}, err
	}
	r.found = make([][]finding, len(r.questions))
	if r.document, err = openDocument(run, input.Path); err != nil {
		return notRead(err)
	}
	if r.window, err = window(run); err != nil {
		return abi.Result{}, err
	}
	if err = r.readParts(); errors.Is(err, errThoughtOnly) {
		r.thinkingTokens = r.window / 2
		err = r.readParts()
	}
	if err != nil {
		return abi.Result{}, err
	}
	for i, question := range r.questions {
		if len(r.found[i]) > answersPerQuestion {
			if r.found[i], _, err = choose(run, question, r.found[i]); err != nil {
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

func (r *reader) readParts() error {
	batches, err := r.batchQuestions()
	if err != nil {
		return err
	}
	longest := slices.MaxFunc(batches, func(a, b batch) int { return cmp.Compare(a.tokens, b.tokens) })
	for saved := 0; ; {
		part, err := r.document.nextPart(func(text string) (float64, error) { return r.share(text, longest) })
		if err != nil || part == nil {
			return err
		}
		for _, b := range batches {
			if err := r.ask(part, b); err != nil {
				return err
			}
		}
		r.document.pass(part)
		// Checking evidence takes time in what has been read, so only news is worth a checkpoint.
		if answers, _ := flatten(r.found); len(answers) > saved {
			saved = len(answers)
			if err := r.run.Checkpoint(r.result()); err != nil {
				return err
			}
		}
	}
}

var errThoughtOnly = errors.New("the model needs room to think")

func (r *reader) ask(p *part, b batch) error {
	if strings.TrimSpace(p.text) == "" {
		return nil
	}
	reply, err := r.run.Chat(conversation(r.instructions, p.text+r.block(b.questions), b.replyTokens))
	if err != nil {
		return err
	}
	if thoughtOnly(reply) && r.thinkingTokens == 0 {
		return errThoughtOnly
	}
	text, answered := newSearchable(p.text), map[int]bool{}
	for _, c := range parseClaims(withoutThinking(reply.Message.Content), len(b.questions)) {
		if c.question < 0 {
			r.unsupported++
			continue
		}
		question := b.questions[c.question]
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
	b.questions = slices.DeleteFunc(slices.Clone(b.questions), func(question int) bool { return answered[question] })
	if len(answered) > 0 && len(b.questions) > 0 {
		return r.ask(p, b)
	}
	r.truncated = true
	return nil
}

func (r *reader) result() abi.Result {
	answers, evidence := flatten(r.found)
	result := abi.Result{Evidence: evidence, Truncated: r.truncated}
	result.Output, _ = json.Marshal(readerOutput{Answers: answers, Unsupported: r.unsupported})
	doubt(&result, unsupportedLines, r.unsupported)
	var lines []string
	for _, a := range answers {
		lines = append(lines, fmt.Sprintf("%d. %s", a.Question+1, a.Answer))
	}
	switch {
	case len(answers) > 0:
		result.Conclusion = strings.Join(lines, "\n")
	case r.truncated:
		result.Failure = abi.Failf(abi.AgentFailed, "the model's reply was cut before it gave an answer that the file supports")
	default:
		result.Status, result.Conclusion = abi.Empty, "Nothing in "+r.document.name+" answers the goal."
	}
	return result
}
