package host

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/airlock/airlock/abi"
)

// Func turns a typed function into a tool. The schema of its arguments comes
// from the struct In, where a `jsonschema:"…"` tag describes a field, and
// arguments are checked against it before fn runs.
//
// A string that fn returns is the tool's text, an [Output] is used as it is,
// and anything else is sent as JSON. Func panics if In has no object schema.
func Func[In, Out any](name, description string, fn func(context.Context, In) (Out, error)) Tool {
	parameters, schema, err := schemaFor[In]()
	if err != nil {
		panic(fmt.Sprintf("host.Func(%q): %v", name, err))
	}
	def := abi.ToolDef{Name: name, Description: description, Parameters: parameters}
	return &funcTool[In, Out]{def: def, schema: schema, fn: fn}
}

func schemaFor[In any]() (json.RawMessage, *jsonschema.Resolved, error) {
	schema, err := jsonschema.For[In](nil)
	if err != nil {
		return nil, nil, err
	}
	if schema.Type != "object" {
		return nil, nil, fmt.Errorf("the arguments must be a struct or a map, not %T", *new(In))
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return nil, nil, err
	}
	encoded, err := json.Marshal(schema)
	return encoded, resolved, err
}

type funcTool[In, Out any] struct {
	def    abi.ToolDef
	schema *jsonschema.Resolved
	fn     func(context.Context, In) (Out, error)
}

func (t *funcTool[In, Out]) Spec() ToolSpec { return ToolSpec{ToolDef: t.def} }

func (t *funcTool[In, Out]) Call(ctx context.Context, call Call) (Output, error) {
	in, err := t.decode(call.Args)
	if err != nil {
		return Output{}, abi.Errorf(abi.BadRequest, "arguments of %s: %.500s", t.def.Name, err)
	}
	out, err := t.fn(ctx, in)
	if err != nil {
		return Output{}, err
	}
	switch out := any(out).(type) {
	case Output:
		return out, nil
	case string:
		return Output{ToolReply: abi.ToolReply{Text: out}}, nil
	}
	data, err := abi.Encode(out)
	if err != nil {
		return Output{}, fmt.Errorf("the tool's output cannot be written as JSON: %w", err)
	}
	return Output{ToolReply: abi.ToolReply{Text: string(data), Data: data}}, nil
}

func (t *funcTool[In, Out]) decode(args json.RawMessage) (in In, err error) {
	if err := abi.Decode(args, &in); err != nil {
		return in, err
	}
	var untyped any
	if err := json.Unmarshal(args, &untyped); err != nil {
		return in, err
	}
	return in, t.schema.Validate(untyped)
}
