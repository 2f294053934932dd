package loop

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/airlock/airlock/abi"
)

// finishDescription is also how a fork knows the tool among its parent's.
const finishDescription = "Ends your work, and reports the result to your caller."

type object = map[string]any

var (
	aString     = object{"type": "string"}
	someStrings = object{"type": "array", "items": aString}
)

func field(kind, description string) object { return object{"type": kind, "description": description} }

func listOf(items object, description string) object {
	return object{"type": "array", "items": items, "description": description}
}

func objectOf(properties object, required ...string) object {
	schema := object{"type": "object", "properties": properties}
	if len(required) > 0 {
		schema["required"] = required
	}
	return schema
}

func define(name, description string, schema object) abi.ToolDef {
	parameters, _ := abi.Encode(schema)
	return abi.ToolDef{Name: name, Description: description, Parameters: parameters}
}

func (l *loop) finishDef(withHandoff bool) abi.ToolDef {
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
		"assumptions":   listOf(aString, "What you took for granted."),
		"uncertainties": listOf(aString, "What you could not check or finish."),
	}
	required := []string{"status", "conclusion", "confidence"}
	definitions := object{}
	if withHandoff {
		properties["handoff"], required = handoffSchema, append(required, "handoff")
	}
	if schemas := l.outputSchemas(); len(schemas) > 0 {
		required = append(required, "output")
		properties["output"] = embedded(schemas, definitions)
	}
	schema := objectOf(properties, required...)
	maps.Copy(schema, definitions)
	return define(l.toolbox.finish, finishDescription, schema)
}

func (l *loop) outputSchemas() []json.RawMessage {
	return slices.DeleteFunc([]json.RawMessage{l.run.Brief.OutputSchema, l.config.OutputSchema}, func(s json.RawMessage) bool { return len(s) == 0 })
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
