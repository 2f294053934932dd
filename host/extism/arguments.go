package extism

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/airlock/airlock/abi"
)

const textSchema = `{"type":"object","properties":{"input":{"type":"string"}},"required":["input"],"additionalProperties":false}`

// arguments turns a call's arguments into the plugin's input.
type arguments struct {
	schema   json.RawMessage
	resolved *jsonschema.Resolved
	isText   bool
}

func newArguments(parameters json.RawMessage) (arguments, error) {
	a := arguments{schema: slices.Clone(parameters), isText: len(parameters) == 0}
	if a.isText {
		a.schema = json.RawMessage(textSchema)
	}
	var schema jsonschema.Schema
	err := json.Unmarshal(a.schema, &schema)
	if err == nil && schema.Type != "object" {
		err = errors.New(`its type must be "object"`)
	}
	if err == nil {
		a.resolved, err = schema.Resolve(nil)
	}
	if err != nil {
		return a, fmt.Errorf("the schema of its parameters: %w", err)
	}
	return a, nil
}

func (a arguments) input(args json.RawMessage) ([]byte, error) {
	var fields map[string]any
	if err := abi.Decode(args, &fields); err != nil {
		return nil, err
	}
	if err := a.resolved.Validate(fields); err != nil {
		return nil, err
	}
	if text, _ := fields["input"].(string); a.isText {
		return []byte(text), nil
	}
	return args, nil
}
