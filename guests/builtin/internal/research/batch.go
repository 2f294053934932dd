package research

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk"
)

// A layout divides a reader's window among instructions, text, questions and reply.
type layout struct {
	run          *sdk.Run
	instructions string
	questions    []string
	window       int64
	// thinkingTokens is the least cap for a reply, once the model has shown that it thinks first.
	thinkingTokens int64
}

// A batch is as many questions as a reader asks at once.
type batch struct {
	// questions are indexes into the layout's.
	questions []int
	// promptTokens is what its prompt takes without any text.
	promptTokens, replyTokens int64
}

func (l *layout) everyQuestion() []int {
	all := make([]int, len(l.questions))
	for i := range all {
		all[i] = i
	}
	return all
}

func (l *layout) chat(text string, questions []int) abi.Chat {
	var block strings.Builder
	for i, question := range questions {
		fmt.Fprintf(&block, "\n%d. %s", i+1, l.questions[question])
	}
	return conversation(l.instructions, text+"\n\nQuestions:"+block.String(), l.replyTokens(questions))
}

func (l *layout) replyTokens(questions []int) int64 {
	return max(min(l.window/4, 220+100*int64(len(questions))), l.thinkingTokens)
}

// leastReply is the room that is worth a call, if it saves reading a text in parts.
func (l *layout) leastReply(questions []int) int64 {
	return max(min(l.window/8, l.replyTokens(questions)), l.thinkingTokens)
}

// replyRoom is what a text and its questions leave of the window.
func (l *layout) replyRoom(text string, questions []int) (int64, error) {
	prompt, err := l.run.Count(l.chat(text, questions))
	return l.window - prompt, err
}

// textRoom is what a batch leaves for a part of a text, or 0 if that is too little to read with.
// It needs no margin for a count that rises, since the host then lowers the reply's cap.
func (l *layout) textRoom(b batch) int64 {
	if room := l.window - b.promptTokens - b.replyTokens; room >= l.window/16 {
		return room
	}
	return 0
}

func (l *layout) measure(questions []int) (batch, error) {
	prompt, err := l.run.Count(l.chat("", questions))
	return batch{questions, prompt, l.replyTokens(questions)}, err
}

// batches halves a list of questions for as long as that makes a long text cheaper
// to read. Each batch pays for the text again, and each part for its questions.
// The batch that leaves the least room comes first.
func (l *layout) batches(questions []int) ([]batch, error) {
	all, err := l.measure(questions)
	together := []batch{all}
	if err != nil || len(questions) == 1 || l.price(together) <= 2 {
		return together, err
	}
	var apart []batch
	for _, half := range halves(questions) {
		batches, err := l.batches(half)
		if err != nil {
			return nil, err
		}
		apart = append(apart, batches...)
	}
	if l.price(together) < l.price(apart) {
		return together, nil
	}
	slices.SortStableFunc(apart, func(a, b batch) int { return cmp.Compare(l.textRoom(a), l.textRoom(b)) })
	return apart, nil
}

// price is the prompt tokens that each token of a long text costs.
func (l *layout) price(batches []batch) (tokens float64) {
	for _, b := range batches {
		if l.textRoom(b) == 0 {
			return math.Inf(1)
		}
		tokens += 1 + float64(b.promptTokens)/float64(l.textRoom(b))
	}
	return tokens
}

func halves[T any](list []T) [2][]T { return [2][]T{list[:len(list)/2], list[len(list)/2:]} }

// share returns how much of the room for text a text takes: it fits up to 1.
func (l *layout) share(text string, b batch) (float64, error) {
	if l.textRoom(b) == 0 {
		// The question alone fills the window, and the host will say so.
		return 0, nil
	}
	prompt, err := l.run.Count(l.chat(text, b.questions))
	return float64(prompt-b.promptTokens) / float64(l.textRoom(b)), err
}
