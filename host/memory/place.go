package memory

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

// A Layer says how long an entry lasts.
type Layer string

// The layers.
const (
	Short   Layer = "short"   // one run
	Working Layer = "working" // one task
	Long    Layer = "long"    // until it is forgotten; agents only propose changes
)

// A Scope says who sees an entry.
type Scope string

// The scopes, all within one tenant.
const (
	Private Scope = "private" // one agent
	Task    Scope = "task"    // the agents of one task, or of one run in the short layer
	Global  Scope = "global"  // every agent
)

// A kind is a layer and a scope that go together.
type kind struct {
	layer Layer
	scope Scope
}

// kinds is in the order that a write prefers. Outside the long layer, the global
// scope would let one task write into another without review.
var kinds = []kind{{Working, Task}, {Short, Task}, {Working, Private}, {Short, Private}, {Long, Global}, {Long, Task}, {Long, Private}}

func (k kind) check() error {
	switch {
	case slices.Contains(kinds, k):
		return nil
	case !slices.Contains([]Layer{"", Short, Working, Long}, k.layer):
		return abi.Errorf(abi.BadRequest, "the layer %.40q is not short, working or long", k.layer)
	case !slices.Contains([]Scope{"", Private, Task, Global}, k.scope):
		return abi.Errorf(abi.BadRequest, "the scope %.40q is not private, task or global", k.scope)
	case k.layer == "" || k.scope == "":
		return abi.Errorf(abi.BadRequest, "a place needs a layer and a scope")
	}
	return abi.Errorf(abi.BadRequest, "there is no %s memory: only the long layer, which is reviewed, has the global scope", k)
}

func (k kind) String() string { return string(k.layer) + "/" + string(k.scope) }

func (k kind) coveredBy(pattern string) bool {
	pattern = strings.ToLower(strings.TrimSpace(pattern))
	return pattern == string(k.layer) || pattern == string(k.scope) || pattern == k.String()
}

// CheckPattern says what is wrong with the pattern of a grant, such as the
// "working" of "MemoryWrite(working)".
func CheckPattern(pattern string) error {
	if !slices.ContainsFunc(kinds, func(k kind) bool { return k.coveredBy(pattern) }) {
		return fmt.Errorf("%.40q is not a layer (short, working, long), a scope (private, task, global) or a pair such as working/task", pattern)
	}
	return nil
}

// A Place is a set of entries with keys of their own. Only the fields that
// bound its layer and scope are set.
type Place struct {
	Tenant string `json:"tenant,omitempty"`
	Layer  Layer  `json:"layer"`
	Scope  Scope  `json:"scope"`
	Task   string `json:"task,omitempty"`
	Run    string `json:"run,omitempty"`
	// Owner is the [host.Call.AgentID] of a private place.
	Owner string `json:"owner,omitempty"`
}

func (p Place) kind() kind { return kind{p.Layer, p.Scope} }

// narrowed drops what does not bound the place, and refuses one that lacks a bound.
func (p Place) narrowed() (Place, error) {
	if err := p.kind().check(); err != nil {
		return p, err
	}
	needsTask := p.Layer == Working || p.kind() == kind{Long, Task}
	switch {
	case needsTask && p.Task == "":
		return p, abi.Errorf(abi.BadRequest, "%s memory belongs to a task, and there is none (setting: task)", p.kind())
	case p.Layer == Short && p.Run == "":
		return p, abi.Errorf(abi.BadRequest, "%s memory belongs to a run, and there is none", p.kind())
	case p.Scope == Private && p.Owner == "":
		return p, abi.Errorf(abi.BadRequest, "%s memory belongs to an agent's id, and there is none", p.kind())
	}
	if p.Layer != Short {
		p.Run = ""
		if !needsTask {
			p.Task = ""
		}
	}
	if p.Scope != Private {
		p.Owner = ""
	}
	return p, nil
}

// reach is the only way from a guest's words to places: the guest may narrow the
// layer and the scope, and the host supplies all the rest. If no place is left, it
// gives the refusal that is nearest to what the operator meant.
func reach(call host.Call, tool string, layer Layer, scope Scope) (places []Place, err error) {
	var unbound, denied, other error
	for _, k := range kinds {
		if cmp.Or(layer, k.layer) != k.layer || cmp.Or(scope, k.scope) != k.scope {
			continue
		}
		place, missing := Place{call.Tenant, k.layer, k.scope, call.Task, call.Run, call.AgentID}.narrowed()
		switch granted := call.Scope.Allows(k.coveredBy); {
		case granted && missing == nil:
			places = append(places, place)
		case granted:
			unbound = cmp.Or(unbound, missing)
		case missing != nil:
			other = cmp.Or(other, missing)
		case denied == nil:
			denied = &abi.Error{Code: abi.Denied, Message: fmt.Sprintf("no grant of %s covers %s memory", tool, k), Grant: fmt.Sprintf("%s(%s)", tool, k)}
		}
	}
	if len(places) > 0 {
		return places, nil
	}
	return nil, cmp.Or(unbound, denied, other, kind{layer, scope}.check())
}
