package meter_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/internal/wasmtest"
)

const (
	// These test a parser of the text format, and Airlock reads only binaries.
	textFormat = "excluded: text format"
	// wazero stops copying at an element segment that does not fit its table,
	// and instantiates the module all the same. The two runs must still agree.
	lenientElements = "compared, but not with the script: element segment out of bounds"
)

func TestSpecification(t *testing.T) {
	counts := map[string]int{}
	var refuels int64
	scripts := wasmtest.SpecFiles(t, "*.json")
	for _, path := range scripts {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".json"), func(t *testing.T) {
			var script struct{ Commands []command }
			if err := json.Unmarshal(readFile(t, path), &script); err != nil {
				t.Fatal(err)
			}
			folder := filepath.Dir(path)
			plain, metered := newPlayer(t, folder, nil), newPlayer(t, folder, &ample)
			for _, c := range script.Commands {
				counts[check(t, c, plain, metered)]++
			}
			refuels += metered.refuels
			counts["scripts"]++
		})
	}
	t.Logf("%v, with %d refuels", counts, refuels)
	if counts["scripts"] < len(scripts) && !t.Failed() {
		return // -run chose some of them
	}
	want := map[string]int{
		"scripts": 148, "module": 1599, "register": 22, "action": 155,
		"assert_return": 45734, "assert_trap": 2408, "assert_exhaustion": 15,
		"assert_invalid": 2146, "assert_malformed": 719, "assert_unlinkable": 83, "assert_uninstantiable": 19,
		textFormat: 1091, lenientElements: 15,
	}
	if !maps.Equal(counts, want) {
		t.Errorf("want the counts %v", want)
	}
	if refuels < 10_000 {
		t.Error("the slices are too large to test refuelling")
	}
}

// check plays a command on both sides, and returns the heading to count it under.
func check(t *testing.T, c command, plain, metered *player) string {
	switch {
	case c.ModuleType == "text":
		return textFormat
	case c.Type == "assert_invalid" || c.Type == "assert_malformed":
		_, err := rewrite(t.Context(), readFile(t, filepath.Join(metered.folder, c.Filename)))
		if failure, ok := errors.AsType[*abi.Failure](err); !ok || failure.Reason != abi.InvalidModule {
			t.Errorf("line %d: want a refusal for %q, got %v", c.Line, c.Text, err)
		}
		return c.Type
	}
	before, failedBefore := plain.play(t, c)
	after, failed := metered.play(t, c)
	if failed != failedBefore || !slices.Equal(before, after) {
		t.Errorf("line %d: plain gives %x %q, and metered %x %q", c.Line, before, failedBefore, after, failed)
	}
	var asScripted bool
	switch c.Type {
	case "assert_return":
		asScripted = failed == "" && allMatch(c.Expected, after)
	case "assert_unlinkable":
		asScripted = failed != ""
	case "assert_trap", "assert_exhaustion", "assert_uninstantiable":
		if c.Type == "assert_uninstantiable" && c.Text == "out of bounds table access" {
			return lenientElements
		}
		asScripted = strings.Contains(failed, cmp.Or(trapNames[c.Text], c.Text))
	default:
		asScripted = failed == ""
	}
	if !asScripted {
		t.Errorf("line %d: got %x %q, and the script has %s %v %q", c.Line, after, failed, c.Type, c.Expected, c.Text)
	}
	return c.Type
}

// A player follows a script on one machine.
type player struct {
	*machine
	folder string
	// instances has the latest under the empty name.
	instances map[string]api.Module
}

func newPlayer(t *testing.T, folder string, limits *limits) *player {
	p := &player{newMachine(t, wazero.NewRuntimeConfig(), limits), folder, map[string]api.Module{}}
	imports, err := p.instantiate(readFile(t, filepath.Join(folder, "..", "..", "testdata", "spectest.wasm")))
	if err != nil {
		t.Fatal(err)
	}
	p.named["spectest"] = imports
	return p
}

func (p *player) play(t *testing.T, c command) (results []uint64, failure string) {
	var err error
	switch {
	case c.Type == "register":
		p.named[c.As] = p.instances[c.Name]
	case c.Filename != "":
		var instance api.Module
		if instance, err = p.instantiate(readFile(t, filepath.Join(p.folder, c.Filename))); c.Type == "module" {
			if err != nil {
				t.Fatalf("line %d: %v", c.Line, err)
			}
			p.instances[""], p.instances[c.Name] = instance, instance
		}
	case c.Action.Type == "get":
		results = []uint64{p.instances[c.Action.Module].ExportedGlobal(c.Action.Field).Get()}
	default:
		var args []uint64
		for _, arg := range c.Action.Args {
			args = append(args, arg.words()...)
		}
		results, err = p.call(p.instances[c.Action.Module], c.Action.Field, args...)
	}
	if err != nil {
		return nil, cause(err)
	}
	return results, ""
}

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}
