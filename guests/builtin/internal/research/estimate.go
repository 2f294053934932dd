package research

import (
	"encoding/json"
	"fmt"

	"github.com/airlock/airlock/abi"
)

// What a model will say cannot be counted, so these are assumed.
const (
	assumedFindings = 4   // of each question
	assumedQuote    = 160 // bytes
	noneTokens      = 2
)

// An estimate is the bill that a run would have, if no limit stopped it.
type estimate struct {
	Files int `json:"files"`
	// OversizeFiles do not fit a reader's window beside the questions.
	OversizeFiles    int   `json:"oversize_files"`
	Children         int64 `json:"children"`
	ModelCalls       int64 `json:"model_calls"`
	ToolCalls        int64 `json:"tool_calls"`
	PromptTokens     int64 `json:"prompt_tokens"`
	CompletionTokens int64 `json:"completion_tokens"`
	TotalTokens      int64 `json:"total_tokens"`
}

// dryRun makes no model call and starts no child.
func (s *survey) dryRun() (abi.Result, error) {
	var result abi.Result
	forecast, err := s.forecast()
	if err != nil {
		return result, err
	}
	queue := s.queue()
	budget, err := s.run.Budget()
	if err != nil {
		return result, err
	}
	e := estimate{Files: len(queue), Children: int64(len(queue)), ToolCalls: s.pages + int64(len(s.ranking().searched(budget)))}
	density, err := s.density(queue, budget)
	if err != nil {
		return result, err
	}
	var read, seen, all int64
	for _, f := range queue {
		r := forecast.of(density.tokens(f), s.input.Oversize)
		e.ModelCalls, e.PromptTokens, read = e.ModelCalls+r.calls, e.PromptTokens+r.promptTokens, read+min(r.calls, 1)
		seen, all = seen+r.seenTokens, all+density.tokens(f)
		if r.oversize {
			e.OversizeFiles++
		}
		if f.attached == nil {
			e.ToolCalls += 1 + f.Size/(2*readBytes)
		}
	}
	e.CompletionTokens = noneTokens * e.ModelCalls
	if read > 0 {
		answered := (int64(len(s.questions))*seen + all - 1) / all
		if err := s.addChoosing(&e, answered, min(read, assumedFindings), int64(assumedQuote*density.mean)); err != nil {
			return result, err
		}
	}
	e.TotalTokens = e.PromptTokens + e.CompletionTokens
	if len(density.sampled) == 0 && len(queue) > 0 {
		result.Uncertainties = []string{"No text could be sampled, which takes Grep. Every file is taken for text in the language of the questions."}
	}
	doubt(&result, "Files in which Grep finds no text, and that are taken to cost nothing", len(density.textless))
	result.Conclusion = fmt.Sprintf("Files: %d to read (%d of them too large for one call), %d skipped.\nEstimate: %d tokens, in %d model calls.",
		e.Files, e.OversizeFiles, len(s.files)-e.Files, e.TotalTokens, e.ModelCalls)
	result.Output, err = json.Marshal(map[string]estimate{"estimate": e})
	return result, err
}

// addChoosing has each finding written by a reader and read by the parent, which repeats one.
func (s *survey) addChoosing(e *estimate, questions, findings, quoteTokens int64) error {
	instructions, err := s.run.Count(conversation(withBrief(chooseInstructions, s.run.Brief), "Question: ", 0))
	if err != nil {
		return err
	}
	asked, err := s.count(s.run.Brief.Goal)
	e.ModelCalls += questions
	e.PromptTokens += questions * (instructions + asked/int64(len(s.questions)) + findings*quoteTokens)
	e.CompletionTokens += questions * (findings + 1) * quoteTokens
	return err
}
