package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/airlock/airlock/abi"
)

func TestSpecs(t *testing.T) {
	f := newFixture(t, nil)
	examples := map[string]object{"Read": file("a"), "Glob": {"pattern": "*"}, "Grep": content("a", "-i", true, "-n", false, "-A", 1)}
	examples["Write"], examples["Edit"] = writeOf("a", ""), editOf("a", "b", "")
	required := map[string]int{"Read": 1, "Glob": 1, "Grep": 1, "Write": 2, "Edit": 3}
	for _, tool := range f.workspace.Tools() {
		spec := tool.Spec()
		var schema jsonschema.Schema
		f.must(json.Unmarshal(spec.Parameters, &schema))
		resolved, err := schema.Resolve(nil)
		f.must(err)
		f.must(resolved.Validate(examples[spec.Name]))
		if spec.ReadOnly != (required[spec.Name] == 1) || !spec.Scoped || spec.Description == "" || len(schema.Required) != required[spec.Name] {
			t.Errorf("%s is specified as %+v", spec.Name, spec)
		}
	}
}

func TestBadArgumentsAreNamed(t *testing.T) {
	f := newFixture(t, files{"a": "x"})
	f.fails("Read", object{"path": "a"}, abi.BadRequest, `"path" is not one of column, file_path, limit, offset`)
	f.fails("Read", object{}, abi.BadRequest, "file_path")
	f.fails("Read", []string{"a"}, abi.BadRequest, "an object")
	f.fails("Read", file("a\x00"), abi.BadRequest, "file_path")
	f.fails("Read", object{"file_path": "a", "offset": "2"}, abi.BadRequest, "offset must be a whole number")
	f.fails("Read", object{"file_path": "a", "limit": -1}, abi.BadRequest, "limit")
	f.fails("Grep", content("x", "-c", 1), abi.BadRequest, `"-c"`)
	f.fails("Grep", content("x", "-i", "yes"), abi.BadRequest, "-i")
	f.fails("Glob", object{}, abi.BadRequest, "pattern")
}

func TestOpenNamesWhatIsWrong(t *testing.T) {
	f := newFixture(t, files{"a": ""})
	for dir, options := range map[string]Options{"": {}, f.native("none"): {}, f.native("a"): {}, f.dir: {PageSize: -1}} {
		if _, err := Open(dir, options); err == nil || !strings.Contains(err.Error(), dir) {
			t.Errorf("%q: %v", dir, err)
		}
	}
	f.must(f.workspace.Close())
	f.fails("Read", file("a"), abi.ToolFailed, "closed")
}

// longJobs returns a workspace, and calls that each take many batches of work.
func longJobs(t *testing.T) (*fixture, map[string]object) {
	t.Helper()
	tree := files{"big": strings.Repeat("some words\n", 50_000)}
	for i := range 2 * listingBatch {
		tree[fmt.Sprintf("many/%03d", i)] = "x"
	}
	return newFixture(t, tree), map[string]object{"Read": file("big"), "Glob": {"pattern": "**"}, "Grep": content("a.*z", "multiline", true)}
}

func TestCallsStopWithTheMeterOrTheContext(t *testing.T) {
	f, jobs := longJobs(t)
	spent := errors.New("out of fuel")
	for tool, args := range jobs {
		for _, want := range []error{spent, context.Canceled} {
			ctx, cancel := context.WithCancel(t.Context())
			charges := 0
			output, err := f.callWith(ctx, func(int64) error {
				if charges++; charges < 2 {
					return nil
				}
				if cancel(); errors.Is(want, spent) {
					return spent
				}
				return nil
			}, tool, args)
			cancel()
			if !errors.Is(err, want) || charges != 2 || output.Text != "" {
				t.Errorf("%s: got %v after %d charges, want %v", tool, err, charges, want)
			}
		}
	}
}

func TestChargesDoNotDependOnTheCaches(t *testing.T) {
	f, jobs := longJobs(t)
	for _, call := range []struct {
		tool string
		args object
	}{
		{"Read", jobs["Read"]},
		{"Read", object{"file_path": "big", "offset": 40_000}},
		{"Glob", jobs["Glob"]},
		{"Glob", object{"pattern": "**", "cursor": "many/300"}},
		{"Grep", content("words", "cursor", "900.1.899.899:big")},
	} {
		f.reopen(Options{})
		var charges [2]int64
		for i := range charges {
			f.charged = 0
			f.ok(call.tool, call.args)
			charges[i] = f.charged
		}
		if charges[0] != charges[1] {
			t.Errorf("%s %v cost %d cold and %d warm", call.tool, call.args, charges[0], charges[1])
		}
	}
}

func TestASearchDoesNotHoldTheFile(t *testing.T) {
	const size = 3 << 20
	f := newFixture(t, files{"line": strings.Repeat("x", size)})
	live := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	start, peak, charges := live(), int64(0), 0
	_, err := f.callWith(t.Context(), func(int64) error {
		if charges++; charges%32 == 0 {
			peak = max(peak, live())
		}
		return nil
	}, "Grep", content("y"))
	if err != nil || peak == 0 || peak-start > size/4 {
		t.Errorf("the heap went from %d to %d: %v", start, peak, err)
	}
}

func TestConcurrentCallsAgree(t *testing.T) {
	f, _ := longJobs(t)
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			read, readErr := f.callWith(t.Context(), nil, "Read", object{"file_path": "big", "offset": 50_000})
			listed, globErr := f.callWith(t.Context(), nil, "Glob", object{"pattern": "**", "cursor": "many/511"})
			if got := read.Text + listed.Text; got != " 50000\tsome words\nmany/511\n" {
				t.Errorf("got %q, %v, %v", got, readErr, globErr)
			}
		})
	}
	group.Wait()
}
