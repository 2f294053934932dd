package loop

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/airlock/airlock/abi"
)

// heed deals with a reply that calls no tool.
func (l *loop) heed(reply abi.ChatReply) (*abi.Result, error) {
	text := strings.TrimSpace(reply.Message.Content)
	if text != "" {
		l.history.add(turn{reply.Message})
	}
	result, problem, err := l.reportIn(text)
	if result != nil || err != nil {
		return result, err
	}
	whole := text != "" && reply.FinishReason == abi.FinishStop
	switch {
	case !whole || l.toolbox.wantsOutput || problem != "":
	case l.toolbox.finish == "" || l.converses && len(l.team.unfinished()) == 0:
		return l.plain(text)
	case l.answer != "":
		return l.unstructured(text)
	}
	nudge := "Use a tool to go on, or " + l.toolbox.howToReport() + " with your result."
	switch {
	case whole:
		l.answer, nudge = text, cmp.Or(problem, "Your caller cannot see that message.")+" "+nudge
	case reply.FinishReason == abi.FinishLength:
		problem, nudge = "its reply was cut at the token limit", "That reply was cut at the token limit. Be briefer. "+nudge
	default:
		problem = "its reply was empty"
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
	l.truncated, l.warnedOfBulk, l.warnedOfChildren = true, true, true
	l.caveats = append(l.caveats, "The agent had to stop before it was done, because "+shortage+".")
	// A fork's tools are part of the prefix that it shares with its parent.
	if l.run.Fork == nil {
		defer func(defs []abi.ToolDef) { l.toolbox.defs = defs }(l.toolbox.defs)
		l.toolbox.defs = []abi.ToolDef{l.finishDef(true)}
	}
	l.history.say("You must stop now, because " + shortage + ". Now " + l.toolbox.howToReport() +
		" with what you have. Say in its uncertainties what is left undone, and add a handoff for whoever goes on.")
	if err := l.fitLastCall(); err != nil {
		return nil, err
	}
	reply, err := l.run.Chat(l.chat())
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
	case result != nil:
		l.history.add(turn{{Role: abi.RoleAssistant, Content: result.Conclusion}})
		return result, nil
	case err != nil:
		return nil, err
	case len(reply.Message.ToolCalls) == 0 && text != "" && reply.FinishReason == abi.FinishStop && !l.toolbox.wantsOutput:
		l.history.add(turn{reply.Message})
		return l.unstructured(text)
	}
	return nil, fmt.Errorf("the agent had to stop because %s, and the model gave no result. %s", shortage, problem)
}
