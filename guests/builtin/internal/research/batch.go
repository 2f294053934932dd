package research

import (
	"fmt"
	"strings"
)

// A batch is as many questions as a reader asks at once.
type batch struct {
	// questions are indexes into the reader's.
	questions []int
	// tokens is what its prompt and reply take without any text.
	tokens, replyTokens int64
}

func (r *reader) block(questions []int) string {
	var block strings.Builder
	block.WriteString("\n\nQuestions:")
	for i, question := range questions {
		fmt.Fprintf(&block, "\n%d. %s", i+1, r.questions[question])
	}
	return block.String()
}

func (r *reader) batchQuestions() ([]batch, error) {
	all := make([]int, len(r.questions))
	for i := range all {
		all[i] = i
	}
	return r.split(all)
}

// split halves a list until each batch leaves half for text of what thinking leaves of the window.
func (r *reader) split(questions []int) ([]batch, error) {
	b := batch{questions: questions, replyTokens: max(min(r.window/4, 120+100*int64(len(questions))), r.thinkingTokens)}
	prompt, err := r.run.Count(conversation(r.instructions, r.block(questions), 0))
	if b.tokens = prompt + b.replyTokens; err != nil || b.tokens <= (r.window+r.thinkingTokens)/2 || len(questions) == 1 {
		return []batch{b}, err
	}
	first, err := r.split(questions[:len(questions)/2])
	if err != nil {
		return nil, err
	}
	second, err := r.split(questions[len(questions)/2:])
	return append(first, second...), err
}

// share returns how much of the room for text a text takes: it fits up to 1.
func (r *reader) share(text string, b batch) (float64, error) {
	prompt, err := r.run.Count(conversation(r.instructions, text+r.block(b.questions), 0))
	room := usable(r.window) - b.tokens
	if room < r.window/16 {
		// The question alone fills the window, and the host will say so.
		return 0, err
	}
	return float64(prompt+b.replyTokens-b.tokens) / float64(room), err
}
