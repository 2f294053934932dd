package runtime

import (
	"fmt"
	"slices"
	"sync"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/internal/runes"
)

const (
	maxDenials     = 50
	maxDenialBytes = 500
)

var moreDenials = abi.Denial{Tool: "*", Message: fmt.Sprintf("there were more than these %d", maxDenials)}

// denials lists what a subtree was refused, each thing once. Children's goroutines add to it too.
type denials struct {
	mu   sync.Mutex
	list []abi.Denial
}

func (d *denials) add(denials ...abi.Denial) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, denial := range denials {
		denial.Tool, denial.Message = clipped(denial.Tool, 128), clipped(denial.Message, maxDenialBytes)
		if len(denial.Grant) > maxDenialBytes {
			denial.Grant = ""
		}
		switch {
		case len(d.list) > maxDenials || slices.Contains(d.list, denial):
		case len(d.list) == maxDenials:
			d.list = append(d.list, moreDenials)
		default:
			d.list = append(d.list, denial)
		}
	}
}

func (d *denials) all() []abi.Denial {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.list)
}

// notHeld suggests a grant only if the agent's own manifest would let it through.
func (g *gate) notHeld(tool, name, relation string) *abi.Error {
	refusal := abi.Errorf(abi.Denied, "this agent holds no grant %s %.80q", relation, name)
	switch scope := g.asks.Scope(tool); {
	case !host.ValidName(name):
	case tool != host.AgentGrant && !scope.Empty():
		refusal.Grant = tool
	case tool == host.AgentGrant && mayDelegateTo(scope, name):
		refusal.Grant = tool + "(" + name + ")"
	}
	return refusal
}

// clipped cuts to a length that it would leave alone.
func clipped(text string, bytes int) string {
	if len(text) <= bytes {
		return text
	}
	note := fmt.Sprintf("… [cut from %d bytes]", len(text))
	return runes.Clip(text, bytes-len(note), note)
}
