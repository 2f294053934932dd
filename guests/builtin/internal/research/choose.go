package research

import (
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk"
)

// comparedAtOnce keeps a prompt small, however many files had something to say.
const comparedAtOnce = 32

// choose has the model pick the findings that answer a question best, in rounds
// if they are many. Where the budget or the model does not allow that, it
// returns the first of them, and weighed is false.
func choose(run *sdk.Run, window int64, question string, findings []finding) (best []finding, weighed bool, err error) {
	var distinct []finding
	seen := map[string]bool{}
	for _, f := range findings {
		if quote := oneLine(f.evidence.Quote); !seen[quote] {
			seen[quote], distinct = true, append(distinct, f)
		}
	}
	if len(distinct) == 0 {
		return nil, true, nil
	}
	c := chooser{run: run, question: question, instructions: withBrief(chooseInstructions, run.Brief), window: window, replyTokens: min(window/4, 400), weighed: true}
	for c.kept = answersPerQuestion; c.err == nil; distinct, best = best, nil {
		c.groups = 0
		for group := range slices.Chunk(distinct, comparedAtOnce) {
			best = append(best, c.pick(group)...)
		}
		switch {
		case c.groups == 1 || len(best) <= 1:
			return best, c.weighed, c.err
		case 4*len(best) <= 3*len(distinct):
			c.kept = answersPerQuestion
		case c.kept > 1:
			// The window holds so few that each group must yield one, or the rounds would not end.
			c.kept = 1
		default:
			return best, c.weighed && len(best) <= answersPerQuestion, c.err
		}
	}
	return nil, false, c.err
}

type chooser struct {
	run                    *sdk.Run
	question, instructions string
	window, replyTokens    int64

	// kept is how many findings of a group go on to the next round.
	kept, groups int
	weighed      bool
	err          error
}

func (c *chooser) pick(group []finding) []finding {
	var text strings.Builder
	var starts []int
	for i, f := range group {
		starts = append(starts, text.Len())
		text.WriteString(oneLine(f.evidence.Quote) + "\n")
		// Sentences of one paragraph stay together, since one may lean on the other.
		if i+1 == len(group) || f.evidence.Source != group[i+1].evidence.Source || f.evidence.Line != group[i+1].evidence.Line {
			text.WriteString("\n")
		}
	}
	chat := conversation(c.instructions, text.String()+"Question: "+c.question, c.replyTokens)
	tokens, err := c.run.Count(chat)
	tooLong := tokens+chat.MaxTokens > usable(c.window)
	if err == nil && tooLong && len(group) > 1 {
		return append(c.pick(group[:len(group)/2]), c.pick(group[len(group)/2:])...)
	}
	c.groups++
	var reply abi.ChatReply
	canPay := false
	if err == nil && !tooLong {
		canPay, err = affordable(c.run, chat)
	}
	if canPay {
		reply, err = c.run.Chat(chat)
	}
	if err != nil {
		c.err = err
	}
	if thoughtOnly(reply) && c.replyTokens < c.window/2 {
		c.groups, c.replyTokens = c.groups-1, c.window/2
		return c.pick(group)
	}
	said := withoutThinking(reply.Message.Content)
	if picked := c.pickedFrom(group, starts, text.String(), said); len(picked) > 0 || isNone(said) {
		return picked
	}
	c.weighed = false
	return slices.Clip(group[:min(len(group), c.kept)])
}

func (c *chooser) pickedFrom(group []finding, starts []int, prompt, reply string) (picked []finding) {
	text := newSearchable(prompt)
	for _, claim := range parseClaims(reply, 1) {
		backing, supported := text.support(claim, c.question)
		if !supported || len(picked) == c.kept {
			continue
		}
		after, _ := slices.BinarySearch(starts, backing.start+1)
		f := group[after-1]
		// A model that only repeats the quotation adds nothing to the reader's answer.
		if backing.answer != oneLine(prompt[backing.start:backing.end]) {
			f.answer = backing.answer
		}
		picked = appendNew(picked, f)
	}
	return picked
}

func appendNew(findings []finding, f finding) []finding {
	// Repeats come from one reply or an overlap of parts, so they are near each other.
	for _, known := range findings[max(len(findings)-8, 0):] {
		if known.evidence == f.evidence {
			return findings
		}
	}
	return append(findings, f)
}
