package runtime

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/schema"
)

// schemaFuel is the price of a unit of a schema's work, and of a byte that is compiled.
const (
	schemaFuel        = 64
	schemaFuelPerByte = 10_000
)

// admitSchemas checks the brief's input, and finds a bad output schema before anything is spent.
func (g *gate) admitSchemas() error {
	manifest, brief := g.spec.Agent.Manifest, g.spec.Brief
	for _, declared := range []struct {
		encoded json.RawMessage
		reason  abi.Reason
	}{{manifest.OutputSchema, abi.InvalidModule}, {brief.OutputSchema, abi.InvalidBrief}} {
		if len(declared.encoded) == 0 {
			continue
		}
		compiled, err := g.compileSchema(declared.encoded, declared.reason, "output")
		if err != nil {
			return err
		}
		g.outputSchemas = append(g.outputSchemas, compiled)
	}
	input := brief.Input
	// With no input, an agent lacks nothing unless its schema requires fields.
	if len(input) == 0 && bytes.Contains(manifest.InputSchema, []byte(`"required"`)) {
		input = json.RawMessage("{}")
	}
	if len(manifest.InputSchema) == 0 || len(input) == 0 {
		return nil
	}
	compiled, err := g.compileSchema(manifest.InputSchema, abi.InvalidModule, "input")
	if err != nil {
		return err
	}
	problem, err := compiled.Check(input, func(work int64) error { return g.spend(work * schemaFuel) })
	if problem != "" {
		return abi.Failf(abi.InvalidBrief, "the input does not fit the agent's schema: %s", problem)
	}
	return err
}

func (g *gate) compileSchema(encoded json.RawMessage, reason abi.Reason, of string) (*schema.Schema, error) {
	if err := g.spend(int64(len(encoded)) * schemaFuelPerByte); err != nil {
		return nil, err
	}
	compiled, err := schema.Compile(encoded)
	if err != nil {
		return nil, abi.Failf(reason, "the %s schema: %v", of, err)
	}
	return compiled, nil
}

// spend charges fuel for work that comes before the instance.
func (g *gate) spend(fuel int64) error {
	if g.ctx.Err() != nil {
		return context.Cause(g.ctx)
	}
	_, err := g.TakeFuel(fuel, fuel)
	return err
}

func (g *gate) checkOutput(x *exchange, output json.RawMessage) error {
	for _, wanted := range g.outputSchemas {
		if len(output) == 0 {
			return abi.Failf(abi.InvalidResult, "the result has no output, and a schema requires one")
		}
		problem, err := wanted.Check(output, func(work int64) error { return x.burn(work * schemaFuel) })
		if err != nil {
			return err
		}
		if problem != "" {
			return abi.Failf(abi.InvalidResult, "the output does not fit its schema: %s", problem)
		}
	}
	return nil
}
