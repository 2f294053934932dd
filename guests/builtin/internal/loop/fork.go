package loop

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
)

// openFork goes on from the parent's last model call. It only appends to it, so
// that a server finds the start of the prompt in its cache.
func (l *loop) openFork(budget abi.Limits) error {
	parent := *l.run.Fork
	inherited, err := l.run.Count(parent)
	if err != nil {
		return fmt.Errorf("the parent's model call: %w", err)
	}
	l.settings, l.replyTokens = parent, min(cmp.Or(parent.MaxTokens, l.replyTokens), l.window/2)
	reader := attachmentTool
	if !defines(parent.Tools, reader) {
		reader = artifactTool
	}
	brief := l.describeBrief((l.window-inherited)/3, reader)
	l.stock(budget)
	l.toolbox.defs, l.toolbox.finish = parent.Tools, ""
	l.toolbox.own[artifactTool] = l.readArtifact
	for _, def := range parent.Tools {
		if def.Description == finishDescription {
			l.toolbox.finish = def.Name
		}
	}
	l.history.opening = slices.Clone(parent.Messages)
	for _, call := range parent.Messages[len(parent.Messages)-1].ToolCalls {
		l.history.opening = append(l.history.opening, abi.Message{Role: abi.RoleTool, ToolCallID: call.ID, Content: "Its result goes to your parent."})
	}
	l.history.opening = append(l.history.opening, abi.Message{Role: abi.RoleUser, Content: l.forkPreface() + brief})
	return nil
}

// forkPreface holds what a system prompt would, as far as the parent's lacks it.
func (l *loop) forkPreface() string {
	rules := []string{
		"You are a copy of the agent above, which is now your parent. It goes on with its own task, and with the calls in its last message.",
		"Do only the goal below, and do it yourself. Then " + l.toolbox.howToReport() + " with your result, which goes to your parent.",
	}
	var denied []string
	for _, def := range l.toolbox.defs {
		_, delegates := l.toolbox.delegates[def.Name]
		if !delegates && l.toolbox.own[def.Name] == nil && def.Name != l.toolbox.finish && !defines(l.run.Tools, def.Name) {
			denied = append(denied, def.Name)
		}
	}
	if len(denied) > 0 {
		rules = append(rules, "These tools are still listed, but are denied to you: "+strings.Join(denied, ", ")+".")
	}
	for _, schema := range l.outputSchemas() {
		rules = append(rules, "Your result needs an output that fits this JSON Schema, whatever was asked of your parent: "+string(schema))
	}
	var p page
	p.section("You are a fork", rules...)
	if system := l.run.Fork.Messages[0].Content; !strings.Contains(system, l.run.Brief.Common) {
		p.section("Background", l.run.Brief.Common)
	}
	if !slices.ContainsFunc(l.run.Fork.Messages, func(m abi.Message) bool {
		return m.Role == abi.RoleSystem && strings.Contains(m.Content, l.config.Instructions)
	}) {
		p.section("Your instructions", l.config.Instructions)
	}
	return p.String()
}
