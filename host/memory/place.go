package memory

import (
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

// kinds has no global scope outside the long layer, where one task could write
// into another without review.
var kinds = []kind{{Short, Private}, {Short, Task}, {Working, Private}, {Working, Task}, {Long, Private}, {Long, Task}, {Long, Global}}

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
	if err := checkNames(p.Layer, p.Scope); err != nil {
		return p, err
	}
	needsTask := p.Layer == Working || p.kind() == kind{Long, Task}
	switch {
	case !slices.Contains(kinds, p.kind()):
		return p, abi.Errorf(abi.BadRequest, "there is no %s memory: only the long layer, which is reviewed, has the global scope", p.kind())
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

func checkNames(layer Layer, scope Scope) error {
	switch {
	case !slices.Contains([]Layer{"", Short, Working, Long}, layer):
		return abi.Errorf(abi.BadRequest, "the layer %.40q is not short, working or long", layer)
	case !slices.Contains([]Scope{"", Private, Task, Global}, scope):
		return abi.Errorf(abi.BadRequest, "the scope %.40q is not private, task or global", scope)
	}
	return nil
}

// placeFor is the only way from a guest's words to a place: the guest picks the
// kind, and the host supplies all the rest.
func placeFor(call host.Call, tool string, k kind) (Place, error) {
	place, err := Place{call.Tenant, k.layer, k.scope, call.Task, call.Run, call.AgentID}.narrowed()
	if err == nil && !call.Scope.Allows(k.coveredBy) {
		return place, &abi.Error{Code: abi.Denied, Message: fmt.Sprintf("no grant of %s covers %s memory", tool, k), Grant: fmt.Sprintf("%s(%s)", tool, k)}
	}
	return place, err
}

// readable returns the places that a call may read, within a layer and a scope
// if they are given. If there are none, it says why.
func readable(call host.Call, layer Layer, scope Scope) (places []Place, err error) {
	if err := checkNames(layer, scope); err != nil {
		return nil, err
	}
	candidates := slices.DeleteFunc(slices.Clone(kinds), func(k kind) bool {
		return layer != "" && k.layer != layer || scope != "" && k.scope != scope
	})
	if len(candidates) == 0 {
		candidates = []kind{{layer, scope}}
	}
	for _, k := range candidates {
		switch place, refusal := placeFor(call, ReadTool, k); {
		case refusal == nil:
			places = append(places, place)
		case err == nil || call.Scope.Allows(k.coveredBy):
			// A granted place that lacks a task explains more than one that is not granted.
			err = refusal
		}
	}
	if len(places) > 0 {
		return places, nil
	}
	return nil, err
}
