package loop

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
)

// maxExpertTools is the most agents that get a tool each. Past it, one list is far shorter.
const maxExpertTools = 32

// offerDelegation offers the tools that start and steer children, if any can be started.
func (l *loop) offerDelegation() {
	t := &l.toolbox
	experts := slices.DeleteFunc(slices.Clone(l.run.Agents), func(agent abi.AgentDef) bool { return l.orchestrates && agent.Name == Orchestrator })
	// Both forms work, since a fork has the definitions of its parent.
	for _, agent := range experts {
		if name := toolNameOf(agent.Name); !defines(t.defs, name) {
			t.delegates[name] = abi.Task{Agent: agent.Name}
		}
	}
	switch {
	case len(experts) == 0:
	case l.orchestrates && len(experts) <= maxExpertTools && len(t.delegates) == len(experts):
		for _, agent := range experts {
			t.defs = append(t.defs, l.expertDef(agent))
		}
	case !defines(t.defs, agentTool):
		t.defs = append(t.defs, l.agentDef(experts))
	}
	if len(experts) > 0 && !defines(l.run.Tools, agentTool) {
		t.delegates[agentTool] = abi.Task{}
	}
	if l.run.MayFork && !defines(t.defs, forkTool) {
		properties := l.briefProperties()
		delete(properties, "context")
		t.defs = append(t.defs, define(forkTool, "Hands a task to a copy of you, which sees this whole conversation.", objectOf(properties, "prompt")))
		t.delegates[forkTool] = abi.Task{Fork: true}
	}
	if len(t.delegates) > 0 {
		t.offer(l.steer, continueTool, "Answers a step's questions or stops steps, if you say so, and then waits for those that remain.", objectOf(object{
			"id": aString, "answers": listOf(aString, "One for each question of the step id."), "stop": listOf(aString, "Ids."),
		}))
	}
}

var notInToolNames = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// toolNameOf makes a name that servers take: 64 letters, digits, "_" and "-" at most.
func toolNameOf(agent string) string {
	name := "agent_" + notInToolNames.ReplaceAllString(agent, "_")
	if name == "agent_"+agent && len(name) <= 64 {
		return name
	}
	return fmt.Sprintf("%.55s_%.4x", name, sha256.Sum256([]byte(agent)))
}

// briefProperties have no descriptions, since many tools repeat them. See delegationGuide.
func (l *loop) briefProperties() object {
	properties := object{
		"prompt": aString, "facts": someStrings, "constraints": someStrings, "resources": someStrings, "examples": someStrings,
		"expect": aString, "output_schema": object{"type": "object"}, "id": aString, "after": someStrings, "review": object{"type": "boolean"},
	}
	if contexts := l.contexts(); len(contexts) > 1 {
		properties["context"] = object{"type": "string", "enum": contexts}
	}
	return properties
}

// contexts are the ways in which this agent may tell a child what has happened.
func (l *loop) contexts() []string {
	contexts := []string{briefContext}
	if slices.ContainsFunc(l.run.Agents, func(agent abi.AgentDef) bool { return agent.Name == "summarizer" }) {
		contexts = append(contexts, digestContext)
	}
	if l.run.MayFork {
		contexts = append(contexts, forkContext)
	}
	return contexts
}

func (l *loop) expertDef(agent abi.AgentDef) abi.ToolDef {
	properties, definitions, required := l.briefProperties(), object{}, []string{"prompt"}
	if len(agent.InputSchema) > 0 {
		properties["input"] = embedded([]json.RawMessage{agent.InputSchema}, definitions)
		var schema struct{ Required []string }
		if json.Unmarshal(agent.InputSchema, &schema) == nil && len(schema.Required) > 0 {
			required = append(required, "input")
		}
	}
	schema := objectOf(properties, required...)
	maps.Copy(schema, definitions)
	return define(toolNameOf(agent.Name), oneLine(agent.Description, 400), schema)
}

func (l *loop) agentDef(agents []abi.AgentDef) abi.ToolDef {
	properties := l.briefProperties()
	var names []string
	var description strings.Builder
	description.WriteString("Hands a task to another agent, and returns its result. The agents are:")
	for _, agent := range agents {
		names = append(names, agent.Name)
		fmt.Fprintf(&description, "\n- %s: %s", agent.Name, oneLine(agent.Description, 400))
		if len(agent.InputSchema) > 0 {
			fmt.Fprintf(&description, " Its input: %s", oneLine(string(agent.InputSchema), 1000))
			properties["input"] = field("object", "Only for an agent that lists an input.")
		}
	}
	properties["subagent_type"] = object{"type": "string", "enum": names}
	return define(agentTool, description.String(), objectOf(properties, "subagent_type", "prompt"))
}

func (l *loop) delegationGuide() []string {
	guide := []string{
		"An agent sees nothing of this conversation. Give it its goal (prompt), the facts and constraints that it needs, and what you expect back. Name files and artifacts in resources, and do not paste them.",
		"Each call is a step, and the steps of one turn run in parallel. A step with `after` waits for the steps with those ids, and gets their results. With `review`, you see its result at once, before any later step starts.",
		"To retry or change a step, call again with its id. Steps that a failure holds up then go on.",
		"A step whose status is needs_input is waiting. Answer it with " + continueTool + ", and invent no answer.",
	}
	for _, context := range l.contexts() {
		switch context {
		case digestContext:
			guide = append(guide, `The context "digest" adds a summary of this conversation to a brief.`)
		case forkContext:
			guide = append(guide, `The context "fork" adds all of this conversation, and costs as much again at each of the agent's turns.`)
		}
	}
	return guide
}
