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
	// orchestrates gives each agent a tool of its own, and has a model compare their results.
	orchestrates bool
	// converses says that a user reads each answer, and may send another message.
	converses bool
	window    int64
	// settings are those of every turn's model call.
	settings abi.Chat
	// replyTokens is the room that each turn keeps for the model's reply.
	replyTokens int64

	toolbox toolbox
	history history
	pace    pace
	team    team
	// saved holds the names of the agent's own artifacts.
	saved map[string]bool
	// files and sheet are what a successor has to be told.
	files []string
	sheet abi.Handoff
	// unsure is the last tool call, if nobody knows whether it took effect.
	unsure string
	// wantsTools says that the model has called one of the host's tools.
	wantsTools bool
	// spent says that a limit of the whole run is nearly reached.
	spent bool

	job
}

// A job is the work on one goal: the brief's, or a later message of the user's.
type job struct {
	goal string
	// steps, problems and notes are what a partial result has to show.
	steps, problems []string
	notes           string
	// answer is what the model said when it should have reported.
	answer   string
	stumbles int
	// A result is sent back only once for its bulk, and once for children that still run.
	warnedOfBulk, warnedOfChildren bool
	// caveats are the loop's own uncertainties.
	caveats   []string
	truncated bool
}

// Run runs the agent that the run's config describes.
func Run(run *sdk.Run, _ any) (abi.Result, error) {
	l := &loop{run: run}
	if err := abi.Decode(run.Config, &l.config); err != nil {
		return abi.Result{}, fmt.Errorf("the agent's config: %w", err)
	}
	if err := l.open(); err != nil {
		return abi.Result{}, err
	}
	return l.work()
}

// work takes turns until the job has a result.
func (l *loop) work() (abi.Result, error) {
	for turn := 1; ; turn++ {
		result, err := l.turn(turn)
		if err != nil {
			return abi.Result{}, err
		}
		if result != nil {
			return l.withCaveats(*result), nil
		}
		if err := l.run.Checkpoint(l.partial()); err != nil {
			return abi.Result{}, err
		}
	}
}

// open prepares the tools and the first messages.
func (l *loop) open() error {
	run := l.run
	budget, err := run.Budget()
	if err != nil {
		return err
	}
	l.goal, l.team, l.saved = run.Brief.Goal, newTeam(run), map[string]bool{}
	l.sheet = *cmp.Or(run.Brief.Handoff, &l.sheet)
	for _, resource := range run.Brief.Resources {
		if resource.Artifact {
			l.saved[resource.Name] = true
		}
	}
	l.window = max(cmp.Or(budget.Window, 128_000), 1)
	l.replyTokens = min(max(l.window/5, 1), 8192)
	l.settings = abi.Chat{Model: l.config.Model, MaxTokens: l.replyTokens}
	if run.Fork != nil {
		return l.openFork(budget)
	}
	brief := l.describeBrief(l.window/3, attachmentTool)
	l.stock(budget)
	l.history.opening = []abi.Message{
		{Role: abi.RoleSystem, Content: l.systemPrompt()},
		{Role: abi.RoleUser, Content: brief},
	}
	return nil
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
		l.history.say(reminder(l.goal))
	}
	reply, err := l.run.Chat(l.chat())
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

func (l *loop) chat() abi.Chat {
	chat := l.settings
	chat.Messages, chat.Tools = l.history.messages(), l.toolbox.defs
	return chat
}

// tokensOf counts a text, unless it is plainly more than most.
func (l *loop) tokensOf(text string, most int64) int64 {
	const mostBytesInToken = 8
	if int64(len(text)) > most*mostBytesInToken {
		return most + 1
	}
	tokens, err := l.run.Count(abi.Chat{Model: l.settings.Model, Messages: []abi.Message{{Role: abi.RoleUser, Content: text}}})
	if err != nil {
		return most + 1
	}
	return tokens
}
