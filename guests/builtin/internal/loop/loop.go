// Package loop is the guest that runs Markdown agents: it lets a model use
// tools until the model reports a result, within the window and the budget.
package loop

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/internal/loopconfig"
	"github.com/airlock/airlock/guests/sdk"
)

const (
	defaultMaxTurns = 200
	// remindEvery is how many turns pass before the goal is said again.
	remindEvery = 8
	// maxStumbles is how often in a row the model may fail to act or to report.
	maxStumbles = 3
)

type loop struct {
	run    *sdk.Run
	config loopconfig.Config
	window int64
	// replyTokens is the room that each turn keeps for the model's reply.
	replyTokens int64

	toolbox toolbox
	history history
	pace    pace

	// steps and notes are what a partial result has to show.
	steps []string
	notes string
	// answer is what the model said when it should have reported.
	answer   string
	stumbles int
	// caveats are the loop's own uncertainties.
	caveats   []string
	truncated bool
}

// Run runs the agent that the run's config describes.
func Run(run *sdk.Run, _ any) (abi.Result, error) {
	l, err := newLoop(run)
	if err != nil {
		return abi.Result{}, err
	}
	for turn := 1; ; turn++ {
		result, err := l.turn(turn)
		if err != nil {
			return abi.Result{}, err
		}
		if result != nil {
			return l.withCaveats(*result), nil
		}
		if err := run.Checkpoint(l.partial()); err != nil {
			return abi.Result{}, err
		}
	}
}

func newLoop(run *sdk.Run) (*loop, error) {
	l := &loop{run: run}
	if err := abi.Decode(run.Config, &l.config); err != nil {
		return nil, fmt.Errorf("the agent's config: %w", err)
	}
	budget, err := run.Budget()
	if err != nil {
		return nil, err
	}
	l.window = max(cmp.Or(budget.Window, 128_000), 1)
	l.replyTokens = min(max(l.window/5, 1), 8192)
	room := l.window / 3
	brief, attachments := describeBrief(run.Brief, func(text string) bool {
		tokens := l.tokensOf(text, room)
		if tokens <= room {
			room -= tokens
			return true
		}
		return false
	})
	l.toolbox = newToolbox(run, l.config, attachments)
	l.history.opening = []abi.Message{
		{Role: abi.RoleSystem, Content: systemPrompt(l.config.Instructions, l.toolbox, run.Agents)},
		{Role: abi.RoleUser, Content: brief},
	}
	return l, nil
}

// turn makes one model call and acts on it. It returns a result when there is one.
func (l *loop) turn(number int) (*abi.Result, error) {
	compacted, tokens, err := l.fit(l.window - l.replyTokens)
	if err != nil {
		return nil, err
	}
	shortage, err := l.shortage(number, tokens)
	if err != nil {
		return nil, err
	}
	if shortage != "" {
		return l.wrapUp(shortage)
	}
	if compacted || number%remindEvery == 0 {
		l.history.say(reminder(l.run.Brief.Goal))
	}
	reply, err := l.run.Chat(l.chat(l.toolbox.defs))
	if err != nil {
		return nil, err
	}
	if text := strings.TrimSpace(reply.Message.Content); text != "" {
		l.notes = text
	}
	if len(reply.Message.ToolCalls) == 0 {
		return l.heed(reply)
	}
	return l.act(reply.Message)
}

func (l *loop) chat(tools []abi.ToolDef) abi.Chat {
	return abi.Chat{Messages: l.history.messages(), Tools: tools, Model: l.config.Model, MaxTokens: l.replyTokens}
}

// tokensOf counts a text, unless it is plainly more than most.
func (l *loop) tokensOf(text string, most int64) int64 {
	const mostBytesInToken = 8
	if int64(len(text)) > most*mostBytesInToken {
		return most + 1
	}
	tokens, err := l.run.Count(abi.Chat{Model: l.config.Model, Messages: []abi.Message{{Role: abi.RoleUser, Content: text}}})
	if err != nil {
		return most + 1
	}
	return tokens
}

// heed deals with a reply that calls no tool.
func (l *loop) heed(reply abi.ChatReply) (*abi.Result, error) {
	text := strings.TrimSpace(reply.Message.Content)
	result, problem, err := l.reportIn(text)
	if result != nil || err != nil {
		return result, err
	}
	whole := text != "" && reply.FinishReason == abi.FinishStop
	if whole && l.answer != "" && !l.toolbox.wantsOutput {
		return l.unstructured(text), nil
	}
	nudge := "Use a tool to go on, or call " + l.toolbox.finish + " with your result."
	switch {
	case whole:
		l.answer, nudge = text, cmp.Or(problem, "Your caller cannot see that message.")+" "+nudge
	case reply.FinishReason == abi.FinishLength:
		problem, nudge = "its reply was cut at the token limit", "That reply was cut at the token limit. Be briefer. "+nudge
	default:
		problem = "its reply was empty"
	}
	if text != "" {
		l.history.add(turn{reply.Message})
	}
	l.history.say(nudge)
	return l.stumble(cmp.Or(problem, "it gave no output in the required form"))
}

func (l *loop) stumble(problem string) (*abi.Result, error) {
	if l.stumbles++; l.stumbles < maxStumbles {
		return nil, nil
	}
	return nil, fmt.Errorf("the model gave no result in %d tries: %s", maxStumbles, problem)
}

// wrapUp gives the model one last call, in which all it can do is report.
func (l *loop) wrapUp(shortage string) (*abi.Result, error) {
	l.truncated = true
	l.caveats = append(l.caveats, "The agent had to stop before it was done, because "+shortage+".")
	l.toolbox.defs = l.toolbox.defs[len(l.toolbox.defs)-1:]
	l.history.say("You must stop now, because " + shortage + ". Call " + l.toolbox.finish +
		" with what you have, and say in its uncertainties what is left undone.")
	if err := l.fitLastCall(); err != nil {
		return nil, err
	}
	reply, err := l.run.Chat(l.chat(l.toolbox.defs))
	if err != nil {
		return nil, err
	}
	text := strings.TrimSpace(reply.Message.Content)
	result, problem, err := l.reportIn(text)
	for _, call := range reply.Message.ToolCalls {
		if call.Name == l.toolbox.finish && result == nil && err == nil {
			result, problem, err = l.report(call.Arguments)
		}
	}
	switch {
	case result != nil || err != nil:
		return result, err
	case len(reply.Message.ToolCalls) == 0 && text != "" && reply.FinishReason == abi.FinishStop && !l.toolbox.wantsOutput:
		return l.unstructured(text), nil
	}
	return nil, fmt.Errorf("the agent had to stop because %s, and the model gave no result. %s", shortage, problem)
}
