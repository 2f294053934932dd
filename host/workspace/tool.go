package workspace

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

// A request is the state of one call.
type request struct {
	*Workspace
	tool  string
	scope host.Scope
	// authority is all that the caller holds.
	authority host.Grants
	meter     meter

	// grants holds the patterns of scope that have been compiled so far.
	grants map[string]pattern
	// badGrant says why one of them covers nothing.
	badGrant error
	// excluded holds the identities of the excluded folders that exist now.
	excluded []fs.FileInfo
	// aliases is nil until a write needs it.
	aliases []alias
}

func (w *Workspace) newRequest(ctx context.Context, tool string, call host.Call) *request {
	return &request{
		Workspace: w,
		tool:      tool,
		scope:     call.Scope,
		authority: call.Grants,
		meter:     meter{ctx: ctx, charge: call.Meter},
		grants:    map[string]pattern{},
	}
}

// as returns a request that judges paths by the caller's grant of another tool.
func (r *request) as(tool string) *request {
	charge := func(units int64) error {
		r.meter.add(int(units))
		return r.meter.err
	}
	other := r.newRequest(r.meter.ctx, tool, host.Call{Scope: r.authority.Scope(tool), Grants: r.authority, Meter: charge})
	other.excluded = r.excluded
	return other
}

// A tool decodes arguments of type Args, and runs one request with them.
type tool[Args any] struct {
	place     place
	def       abi.ToolDef
	share     int64
	arguments []string
	run       func(*request, Args) (host.Output, error)
}

func newTool[Args any](p place, name string, share int64, description string, run func(*request, Args) (host.Output, error)) host.Tool {
	schema, err := jsonschema.For[Args](nil)
	if err != nil {
		panic(fmt.Sprintf("the arguments of %s have no schema: %v", name, err))
	}
	for argument, property := range schema.Properties {
		// Some model servers refuse the ["null", T] that a pointer gives.
		if len(property.Types) > 0 {
			property.Type, property.Types = property.Types[len(property.Types)-1], nil
		}
		if argument == "output_mode" {
			property.Enum = []any{modeContent, modeFiles, modeCount}
		}
	}
	return &tool[Args]{
		place:     p,
		def:       abi.ToolDef{Name: name, Description: description, Parameters: encode(schema)},
		share:     share,
		arguments: slices.Sorted(maps.Keys(schema.Properties)),
		run:       run,
	}
}

func (t *tool[Args]) Spec() host.ToolSpec {
	return host.ToolSpec{ToolDef: t.def, ReadOnly: t.share == reading, Scoped: true}
}

func (t *tool[Args]) Call(ctx context.Context, call host.Call) (host.Output, error) {
	w, leave, err := t.place.enter(ctx, call)
	if err != nil {
		return host.Output{}, err
	}
	defer leave()
	r := w.newRequest(ctx, t.def.Name, call)
	var output host.Output
	err = r.locked(ctx, t.share, func() (err error) {
		output, err = t.serve(r, call.Args)
		return err
	})
	if err == nil && t.share == writing {
		// It was paid for beforehand, and an error now would hide that it happened.
		return output, nil
	}
	// Once the meter stops, every check fails, so the outcome means nothing.
	if stopped := r.meter.settle(); stopped != nil {
		return host.Output{}, stopped
	}
	return output, err
}

func (t *tool[Args]) serve(r *request, raw json.RawMessage) (host.Output, error) {
	r.meter.add(callCost + len(raw))
	if err := r.meter.settle(); err != nil {
		return host.Output{}, err
	}
	if r.scope.Empty() {
		return host.Output{}, abi.Errorf(abi.Denied, "%s is not granted", r.tool)
	}
	args, err := t.decode(raw)
	if err != nil {
		return host.Output{}, abi.Errorf(abi.BadRequest, "arguments of %s: %s", r.tool, err)
	}
	if err := r.findExcluded(); err != nil {
		return host.Output{}, err
	}
	return t.run(r, args)
}

func (t *tool[Args]) decode(raw json.RawMessage) (args Args, err error) {
	// encoding/json ignores letter case, and would take grep's -c for -C.
	var given map[string]json.RawMessage
	if err := abi.Decode(raw, &given); err != nil {
		return args, err
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(t.arguments, name) {
			return args, fmt.Errorf("%.40q is not one of %s", name, strings.Join(t.arguments, ", "))
		}
	}
	return args, abi.Decode(raw, &args)
}

// A number is a numeric argument, with the largest value that it may have.
type number struct {
	name        string
	value, most int
}

func checkNumbers(numbers ...number) error {
	for _, n := range numbers {
		if n.value < 0 {
			return abi.Errorf(abi.BadRequest, "%s is negative", n.name)
		}
		if n.value > n.most {
			return abi.Errorf(abi.BadRequest, "%s must be at most %d, but is %d", n.name, n.most, n.value)
		}
	}
	return nil
}
