package abi

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// None is a limit that allows nothing. It is needed because a zero field of
// [Limits] means "not set". In JSON it is written as 0.
const None = -1

// Limits bound an agent. A field left at zero takes the caller's value, or
// the default at the root. docs/limits.md lists the defaults.
type Limits struct {
	// Window bounds one model call, prompt plus completion, in tokens.
	Window int64
	// Tokens, Cost (US dollars), Fuel, ModelCalls, ToolCalls and Children bound
	// sums over the agent and all its descendants.
	Tokens     int64
	Cost       float64
	Fuel       int64
	ModelCalls int64
	ToolCalls  int64
	Children   int64
	// Depth is the number of generations that may exist below the agent.
	Depth int64
	// Parallel is the number of the agent's own children that run at once.
	Parallel int64
	// Memory bounds one instance, in bytes.
	Memory int64
	// Timeout bounds the time from the agent's start to its end.
	Timeout time.Duration
}

// Lower returns, field by field, the stricter of l and other.
func (l Limits) Lower(other Limits) Limits { return l.merge(other, true) }

// Or returns l, with each field that is not set taken from fallback.
func (l Limits) Or(fallback Limits) Limits { return l.merge(fallback, false) }

func (l Limits) merge(other Limits, lower bool) Limits {
	return Limits{
		Window:     pick(l.Window, other.Window, lower),
		Tokens:     pick(l.Tokens, other.Tokens, lower),
		Cost:       pick(l.Cost, other.Cost, lower),
		Fuel:       pick(l.Fuel, other.Fuel, lower),
		ModelCalls: pick(l.ModelCalls, other.ModelCalls, lower),
		ToolCalls:  pick(l.ToolCalls, other.ToolCalls, lower),
		Children:   pick(l.Children, other.Children, lower),
		Depth:      pick(l.Depth, other.Depth, lower),
		Parallel:   pick(l.Parallel, other.Parallel, lower),
		Memory:     pick(l.Memory, other.Memory, lower),
		Timeout:    pick(l.Timeout, other.Timeout, lower),
	}
}

type amount interface{ ~int64 | ~float64 }

func pick[T amount](own, other T, lower bool) T {
	if own == 0 || lower && other != 0 && other < own {
		return other
	}
	return own
}

// limitsJSON has pointers to tell an absent limit from a limit of 0.
type limitsJSON struct {
	Window     *int64    `json:"window,omitempty"`
	Tokens     *int64    `json:"tokens,omitempty"`
	Cost       *float64  `json:"cost,omitempty"`
	Fuel       *int64    `json:"fuel,omitempty"`
	ModelCalls *int64    `json:"model_calls,omitempty"`
	ToolCalls  *int64    `json:"tool_calls,omitempty"`
	Children   *int64    `json:"children,omitempty"`
	Depth      *int64    `json:"depth,omitempty"`
	Parallel   *int64    `json:"parallel,omitempty"`
	Memory     *Size     `json:"memory,omitempty"`
	Timeout    *duration `json:"timeout,omitempty"`
}

// MarshalJSON leaves out the limits that are not set.
func (l Limits) MarshalJSON() ([]byte, error) {
	return json.Marshal(limitsJSON{
		Window: toWire(l.Window), Tokens: toWire(l.Tokens), Cost: toWire(l.Cost), Fuel: toWire(l.Fuel),
		ModelCalls: toWire(l.ModelCalls), ToolCalls: toWire(l.ToolCalls), Children: toWire(l.Children),
		Depth: toWire(l.Depth), Parallel: toWire(l.Parallel),
		Memory: toWire(Size(l.Memory)), Timeout: toWire(duration(l.Timeout)),
	})
}

// UnmarshalJSON refuses unknown names, since a misspelt limit would be no limit.
func (l *Limits) UnmarshalJSON(data []byte) error {
	var wire limitsJSON
	err := Decode(data, &wire)
	*l = Limits{
		Window:     fromWire("window", wire.Window, &err),
		Tokens:     fromWire("tokens", wire.Tokens, &err),
		Cost:       fromWire("cost", wire.Cost, &err),
		Fuel:       fromWire("fuel", wire.Fuel, &err),
		ModelCalls: fromWire("model_calls", wire.ModelCalls, &err),
		ToolCalls:  fromWire("tool_calls", wire.ToolCalls, &err),
		Children:   fromWire("children", wire.Children, &err),
		Depth:      fromWire("depth", wire.Depth, &err),
		Parallel:   fromWire("parallel", wire.Parallel, &err),
		Memory:     int64(fromWire("memory", wire.Memory, &err)),
		Timeout:    time.Duration(fromWire("timeout", wire.Timeout, &err)),
	}
	if err != nil {
		return fmt.Errorf("limits: %w", err)
	}
	return nil
}

// LimitsFrom reads limits as people write them in YAML or TOML, where a name may
// be "model_calls", "model-calls" or "modelCalls".
func LimitsFrom(table map[string]any) (limits Limits, err error) {
	named := map[string]any{}
	for given, value := range table {
		name := strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(given))
		name = strings.Replace(name, "calls", "_calls", 1)
		if _, repeated := named[name]; repeated || value == nil {
			return limits, fmt.Errorf("limits: %.40s is repeated, or has no value", given)
		}
		named[name] = value
	}
	encoded, err := json.Marshal(named)
	if err != nil {
		return limits, fmt.Errorf("limits: %w", err)
	}
	err = limits.UnmarshalJSON(encoded)
	return limits, err
}

func toWire[T amount](limit T) *T {
	if limit == 0 {
		return nil
	}
	return new(max(limit, 0))
}

func fromWire[T amount](name string, limit *T, err *error) T {
	switch {
	case limit == nil || *err != nil:
		return 0
	case *limit < 0:
		*err = fmt.Errorf("%s is negative", name)
		return 0
	case *limit == 0:
		return None
	}
	return *limit
}
