package testcase

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

// A ToolOutput is what one call of a canned tool returns.
type ToolOutput struct {
	// Args, if given, are what the call must have.
	Args  json.RawMessage `json:"args"`
	Text  string          `json:"text"`
	Data  json.RawMessage `json:"data"`
	Error string          `json:"error"`
}

func (o ToolOutput) failsAndAnswers() bool { return o.Error != "" && (o.Text != "" || o.Data != nil) }

// A cannedTool has a tool's name and none of its effects.
type cannedTool struct {
	name string
	*queue[ToolOutput]
}

// Spec claims to check patterns, or an agent that asks for "Bash(go test:*)" could not reach the tool.
func (t cannedTool) Spec() host.ToolSpec {
	return host.ToolSpec{ToolDef: abi.ToolDef{Name: t.name, Parameters: json.RawMessage(`{"type":"object"}`)}, ReadOnly: true, Scoped: true}
}

func (t cannedTool) Call(_ context.Context, call host.Call) (host.Output, error) {
	args := fmt.Sprintf("%.300s", compact(call.Args))
	output, number, err := t.next(args)
	if err != nil {
		return host.Output{}, err
	}
	if output.Args != nil && !sameJSON(output.Args, call.Args) {
		t.notef("expected call %d of %s to have the arguments %.300s, and it has %s", number, t.name, compact(output.Args), args)
	}
	if output.Error != "" {
		return host.Output{}, errors.New(output.Error)
	}
	if output.Text == "" {
		output.Text = compact(output.Data)
	}
	return host.Output{ToolReply: abi.ToolReply{Text: output.Text, Data: output.Data}}, nil
}
