package loop

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/internal/loopconfig"
)

// The loop's own tools. Where the host has one of the same name, that is the one.
const (
	agentTool      = "Agent"
	forkTool       = "Fork"
	continueTool   = "Continue"
	askTool        = loopconfig.AskTool
	attachmentTool = "ReadAttachment"
	artifactTool   = "ReadArtifact"
	saveTool       = "SaveArtifact"
)

// A toolbox is what the model is offered: the run's tools, and the loop's own.
type toolbox struct {
	defs []abi.ToolDef
	// own holds the loop's tools, but for those that delegate or finish.
	own map[string]action
	// delegates maps each tool that starts a child to the task that it begins with.
	delegates map[string]abi.Task
	// finish is the tool that reports the result. A fork may have inherited none.
	finish      string
	wantsOutput bool
	attachments []*attachment
}

// An action returns about room bytes at most.
type action func(call abi.ToolCall, room int) (string, error)

func defines(defs []abi.ToolDef, name string) bool {
	return slices.ContainsFunc(defs, func(def abi.ToolDef) bool { return def.Name == name })
}

func (t *toolbox) offer(act action, name, description string, schema object) {
	if !defines(t.defs, name) {
		t.defs, t.own[name] = append(t.defs, define(name, description, schema)), act
	}
}

func (t *toolbox) howToReport() string {
	if t.finish == "" {
		return "reply"
	}
	return "call " + t.finish
}

// stock fills the toolbox, once, so that every turn's prompt starts alike.
func (l *loop) stock(budget abi.Limits) {
	t := &l.toolbox
	t.defs, t.own, t.delegates = slices.Clone(l.run.Tools), map[string]action{}, map[string]abi.Task{}
	if len(t.attachments) > 0 {
		t.offer(l.readAttachment, attachmentTool, "Reads the next part of an attachment.", objectOf(object{
			"name":   field("string", "The attachment's name."),
			"offset": field("integer", "The byte to start at. The default is where the last part ended."),
		}, "name"))
	}
	reading, saving := "Reads part of an artifact.", "Keeps text that is too long for your conclusion. Your caller can read it."
	if budget.Depth != abi.None && budget.Children != abi.None {
		l.offerDelegation()
	}
	if len(t.delegates) > 0 {
		reading += " A step's are named ID/NAME. ID/#log is its work log, and ID/#result its whole result."
		saving += " The name ID/NAME, with no text, takes over a step's artifact."
	}
	if len(t.delegates) > 0 || slices.ContainsFunc(l.run.Brief.Resources, func(r abi.Resource) bool { return r.Artifact }) {
		t.offer(l.readArtifact, artifactTool, reading, objectOf(object{"name": aString, "offset": object{"type": "integer"}}, "name"))
	}
	t.offer(l.saveArtifact, saveTool, saving, objectOf(object{"name": aString, "text": aString, "append": object{"type": "boolean"}}, "name"))
	if !l.config.NeverAsks {
		t.offer(l.ask, askTool, "Asks your caller, and returns the answers.", objectOf(object{"questions": someStrings}, "questions"))
	}
	for t.finish = "finish"; defines(t.defs, t.finish); {
		t.finish += "_run"
	}
	t.defs, t.wantsOutput = append(t.defs, l.finishDef(l.run.Task != "")), len(l.outputSchemas()) > 0
}

func (l *loop) ask(call abi.ToolCall, _ int) (string, error) {
	var args struct{ Questions, Question texts }
	if err := argumentsOf(call, &args); err != nil {
		return "", err
	}
	questions := slices.DeleteFunc(append(args.Questions, args.Question...), func(q string) bool { return strings.TrimSpace(q) == "" })
	switch {
	case len(questions) == 0:
		return "", errors.New("questions is empty")
	case slices.Equal(questions, []string{abi.NextMessage}):
		return "", errors.New("ask for the fact that you lack, or else report your result")
	}
	var answers []string
	err := l.run.Checkpoint(l.partial())
	if err == nil {
		l.aside(func() { answers, err = l.run.Ask(questions...) })
	}
	var text strings.Builder
	for i, answer := range answers {
		if strings.TrimSpace(answer) == "" {
			answer = "(No answer was given. Go on without, and declare what you assume.)"
		}
		fmt.Fprintf(&text, "%d. %s\n", i+1, answer)
	}
	return text.String(), err
}
