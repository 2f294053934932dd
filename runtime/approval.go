package runtime

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"

	"github.com/airlock/airlock/abi"
)

// An Approval is a call that waits for the operator's consent, which holds for that call alone.
type Approval struct {
	Run, Path, Agent string
	// Tool is "Agent" or "Fork" for a delegation.
	Tool string
	// Args is a JSON object from the guest: show it as plain text.
	Args json.RawMessage
}

func (g *gate) approve(tool string, args json.RawMessage) error {
	decide := g.runtime.options.Approve
	if decide == nil {
		return abi.Errorf(abi.Denied, "this call of %s needs the operator's approval, and there is nobody to ask", tool)
	}
	if !hasOneReading(args) {
		return abi.Errorf(abi.BadRequest, "an argument of %s is repeated", tool)
	}
	var approved bool
	g.watch.Ask(func() {
		approved = decide(g.ctx, Approval{Run: g.spec.Run, Path: g.spec.Path, Agent: g.spec.Agent.Manifest.Name, Tool: tool, Args: args})
	})
	switch {
	case g.ctx.Err() != nil:
		return context.Cause(g.ctx)
	case !approved:
		return abi.Errorf(abi.Denied, "the operator refused this call of %s", tool)
	}
	return nil
}

// hasOneReading keeps the operator from seeing one of two values that a tool
// could take for the same argument.
func hasOneReading(args json.RawMessage) bool {
	decoder, seen := json.NewDecoder(bytes.NewReader(args)), map[string]bool{}
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		var key json.Token
		key, err = decoder.Token()
		name, _ := key.(string)
		if name = strings.ToLower(strings.ToUpper(name)); seen[name] {
			return false
		}
		if seen[name] = true; err == nil {
			err = decoder.Decode(new(json.RawMessage))
		}
	}
	return err == nil
}
