package loop

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/internal/loopconfig"
	"github.com/airlock/airlock/guests/sdk"
)

const (
	agentTool      = "Agent"
	attachmentTool = "ReadAttachment"
)

// A toolbox is what the model is offered: the run's tools, and the loop's own.
type toolbox struct {
	// defs ends with the tool that reports the result, whose name is finish.
	defs        []abi.ToolDef
	finish      string
	wantsOutput bool
	attachments []*attachment
}

type object = map[string]any

func field(kind, description string) object { return object{"type": kind, "description": description} }

func listOf(items object, description string) object {
	return object{"type": "array", "items": items, "description": description}
}

func objectOf(properties object, required ...string) object {
	return object{"type": "object", "properties": properties, "required": required}
}

func (t *toolbox) offer(name, description string, schema object) {
	parameters, _ := json.Marshal(schema)
	t.defs = append(t.defs, abi.ToolDef{Name: name, Description: description, Parameters: parameters})
}

func newToolbox(run *sdk.Run, config loopconfig.Config, attachments []*attachment) toolbox {
	t := toolbox{defs: slices.Clone(run.Tools), finish: "finish", attachments: attachments}
	for slices.ContainsFunc(t.defs, func(def abi.ToolDef) bool { return def.Name == t.finish }) {
		t.finish += "_run"
	}
	if len(attachments) > 0 {
		t.offer(attachmentTool, "Reads the next part of an attachment.", objectOf(object{
			"name":   field("string", "The attachment's name."),
			"offset": field("integer", "The byte to start at. The default is where the last part ended."),
		}, "name"))
	}
	if len(run.Agents) > 0 {
		t.offerAgents(run.Agents)
	}
	t.offerFinish(run.Brief.OutputSchema, config.OutputSchema)
	return t
}

func (t *toolbox) offerAgents(agents []abi.AgentDef) {
	var names []string
	var description strings.Builder
	description.WriteString("Hands a task to another agent, which sees nothing of this conversation, and returns its result. Calls in one turn run in parallel. The agents are:")
	for _, agent := range agents {
		names = append(names, agent.Name)
		fmt.Fprintf(&description, "\n- %s: %s", agent.Name, clip(strings.Join(strings.Fields(agent.Description), " "), 400))
		if len(agent.InputSchema) > 0 {
			fmt.Fprintf(&description, " Its input: %s", clip(string(agent.InputSchema), 1000))
		}
	}
	t.offer(agentTool, description.String(), objectOf(object{
		"subagent_type": object{"type": "string", "enum": names},
		"prompt":        field("string", "The whole task, with every fact that the agent needs."),
		"input":         field("object", "Only for an agent that lists an input."),
	}, "subagent_type", "prompt"))
}

func (t *toolbox) offerFinish(schemas ...json.RawMessage) {
	text := object{"type": "string"}
	quote := objectOf(object{
		"source": field("string", "The path, URL or attachment, as the tool named it."),
		"quote":  field("string", "A short passage, copied exactly. It is checked."),
	}, "source", "quote")
	properties := object{
		"status": object{
			"type": "string", "enum": []abi.Status{abi.Done, abi.Empty, abi.Failed},
			"description": "empty if you looked and there is nothing to find; failed if you could not do the task.",
		},
		"conclusion":    field("string", "The answer or outcome, complete in itself. Not the steps that led to it."),
		"evidence":      listOf(quote, "What the conclusion rests on."),
		"confidence":    field("number", "From 0 to 1."),
		"assumptions":   listOf(text, "What you took for granted."),
		"uncertainties": listOf(text, "What you could not check or finish."),
	}
	required := []string{"status", "conclusion", "confidence"}
	definitions := object{}
	if schemas = slices.DeleteFunc(schemas, func(s json.RawMessage) bool { return len(s) == 0 }); len(schemas) > 0 {
		t.wantsOutput, required = true, append(required, "output")
		properties["output"] = embedded(schemas, definitions)
	}
	schema := objectOf(properties, required...)
	maps.Copy(schema, definitions)
	t.offer(t.finish, "Ends your work, and reports the result to your caller.", schema)
}

// embedded prepares schemas to stand inside another. Their definitions move to
// its root, which is where references look for them.
func embedded(schemas []json.RawMessage, root object) any {
	var all []any
	for _, encoded := range schemas {
		schema := object{}
		_ = json.Unmarshal(encoded, &schema)
		for _, name := range []string{"$defs", "definitions"} {
			if value, found := schema[name]; found && root[name] == nil {
				root[name] = value
				delete(schema, name)
			}
		}
		delete(schema, "$schema")
		all = append(all, schema)
	}
	if len(all) == 1 {
		return all[0]
	}
	return object{"allOf": all}
}
