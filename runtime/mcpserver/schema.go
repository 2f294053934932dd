package mcpserver

import (
	"encoding/json"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/airlock/airlock/abi"
)

// arguments are all that a client has a say in.
type arguments struct {
	Goal         string          `json:"goal,omitempty" jsonschema:"What the agent is to do. Give this or input, unless you are answering questions."`
	Input        json.RawMessage `json:"input,omitempty" jsonschema:"The agent's typed argument."`
	Facts        []string        `json:"facts,omitempty" jsonschema:"What it should know. It has not seen your conversation."`
	Constraints  []string        `json:"constraints,omitempty"`
	Resources    []resource      `json:"resources,omitempty" jsonschema:"Texts to attach, or files of its workspace to point it to."`
	Examples     []string        `json:"examples,omitempty"`
	Expect       string          `json:"expect,omitempty" jsonschema:"The result that you want, in words."`
	OutputSchema json.RawMessage `json:"output_schema,omitempty" jsonschema:"A JSON Schema that the result's output must fit."`
	Common       string          `json:"common,omitempty" jsonschema:"What all of its own subagents should know."`
	Handoff      *abi.Handoff    `json:"handoff,omitempty" jsonschema:"The handoff of an earlier result, to take that work over."`

	RunID   string   `json:"run_id,omitempty" jsonschema:"Only to go on after a result with the status needs_input: its run_id. Give answers too, and no brief."`
	Answers []string `json:"answers,omitempty" jsonschema:"An answer to each of that result's questions, in order."`
}

type resource struct {
	Name    string `json:"name" jsonschema:"A label for the content, or else a path relative to the workspace."`
	Content string `json:"content,omitempty"`
	Version string `json:"version,omitempty"`
}

func (a arguments) brief() abi.Brief {
	brief := abi.Brief{
		Goal: a.Goal, Input: unlessNull(a.Input), Facts: a.Facts, Constraints: a.Constraints, Examples: a.Examples,
		Expect: a.Expect, OutputSchema: unlessNull(a.OutputSchema), Common: a.Common, Handoff: a.Handoff,
	}
	for _, r := range a.Resources {
		brief.Resources = append(brief.Resources, abi.Resource{Name: r.Name, Content: r.Content, Version: r.Version})
	}
	return brief
}

// unlessNull is for the models that send null for what they leave out.
func unlessNull(value json.RawMessage) json.RawMessage {
	if string(value) == "null" {
		return nil
	}
	return value
}

// An outcome is a tool's structured content.
type outcome struct {
	abi.Result
	PartialOutput json.RawMessage `json:"partial_output,omitempty" jsonschema:"The output of an unfinished run, if it does not fit its schema."`
}

// inputSchema and outputSchema return a schema even with an error, which says
// why it takes any value in place of the agent's own.
func inputSchema(own json.RawMessage) (object, error) {
	schema := schemaFor[arguments]()
	schema["additionalProperties"] = false
	properties := schema["properties"].(object)
	properties["output_schema"].(object)["type"] = "object"
	// Some models refuse an argument that has no type.
	properties["input"].(object)["anyOf"] = []object{
		{"type": "object"}, {"type": "array", "items": object{}}, {"type": "string"}, {"type": "number"}, {"type": "boolean"},
	}
	if len(own) == 0 {
		return schema, nil
	}
	return schema, graft(schema, "input", own)
}

func outputSchema(own json.RawMessage) (object, error) {
	schema := schemaFor[outcome]()
	if len(own) == 0 {
		return schema, nil
	}
	return schema, graft(schema, "output", own)
}

func schemaFor[T any]() (schema object) {
	anyValue := &jsonschema.Schema{Description: "Any JSON value."}
	inferred, err := jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{reflect.TypeFor[json.RawMessage](): anyValue}})
	if err != nil {
		panic(err)
	}
	loosen(inferred)
	encoded, _ := json.Marshal(inferred)
	_ = json.Unmarshal(encoded, &schema)
	return schema
}

// loosen lets later releases add fields, and drops the ["null", T] that some models refuse.
func loosen(schema *jsonschema.Schema) {
	if schema == nil {
		return
	}
	if len(schema.Types) > 0 {
		schema.Type, schema.Types = schema.Types[len(schema.Types)-1], nil
	}
	schema.AdditionalProperties = nil
	loosen(schema.Items)
	for _, property := range schema.Properties {
		loosen(property)
	}
}
