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
	meter meter

	// grants holds the patterns of scope that have been compiled so far.
	grants map[string]pattern
	// badGrant says why one of them covers nothing.
	badGrant error
	// excluded holds the identities of the excluded folders that exist now.
	excluded []fs.FileInfo
}

// A tool decodes arguments of type Args, and runs one request with them.
type tool[Args any] struct {
	workspace *Workspace
	def       abi.ToolDef
	arguments []string
	run       func(*request, Args) (host.Output, error)
}

func newTool[Args any](w *Workspace, name, description string, run func(*request, Args) (host.Output, error)) host.Tool {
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
		workspace: w,
		def:       abi.ToolDef{Name: name, Description: description, Parameters: encode(schema)},
		arguments: slices.Sorted(maps.Keys(schema.Properties)),
		run:       run,
	}
}

func (t *tool[Args]) Spec() host.ToolSpec {
	return host.ToolSpec{ToolDef: t.def, ReadOnly: true, Scoped: true}
}

func (t *tool[Args]) Call(ctx context.Context, call host.Call) (host.Output, error) {
	r := &request{
		Workspace: t.workspace,
		tool:      t.def.Name,
		scope:     call.Scope,
		meter:     meter{ctx: ctx, charge: call.Meter},
		grants:    map[string]pattern{},
	}
	output, err := t.serve(r, call.Args)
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
	if r.excluded, err = identify(r.exclusions); err != nil {
		return host.Output{}, abi.Errorf(abi.ToolFailed, "an excluded folder cannot be checked: %s", cause(err))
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
