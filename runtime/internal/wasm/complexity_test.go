package wasm_test

import (
	"errors"
	"maps"
	"runtime"
	"slices"
	"sort"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/internal/guesttest"
	"github.com/airlock/airlock/runtime/internal/meter"
	"github.com/airlock/airlock/runtime/internal/wasm"
	"github.com/airlock/airlock/runtime/internal/wasmtest"
)

func check(binary []byte, maxComplexity int64) error {
	m, err := wasm.Parse(binary)
	if err != nil {
		return err
	}
	return m.Check(maxComplexity)
}

func TestCostlyShapesAreAdmittedWhenSmall(t *testing.T) {
	for name, build := range wasmtest.Costly {
		if _, err := wasm.Load(t.Context(), build(4).Encode(), wasmtest.MaxComplexity); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// At these sizes, each takes wazero more than 10 seconds or 1GiB.
func TestCostlyShapesAreRefusedWhenLarge(t *testing.T) {
	for name, n := range map[string]int{
		"addresses-by-blocks": 67_000, "addresses-by-calls": 92_000, "blocks": 92_000, "conversions": 368_000,
		"exits-to-one-label": 57_000, "few-locals-joins": 21_000, "fills": 46_000, "ifs": 53_000,
		"indirect-calls": 125_000, "jumps-to-one-loop": 57_000, "loads": 737_000, "locals-by-loops": 590,
		"loops": 33_000, "table-to-one-label": 249_000, "vector-selects": 240_000, "nested-loops": 3_800,
		"many-locals-joins": 64, "module-references": 196_000, "module-types-by-code": 196_000,
	} {
		t.Run(name, func(t *testing.T) {
			// Not Load: if the check let one through, nothing should go on to work at it.
			failure, ok := errors.AsType[*abi.Failure](check(wasmtest.Costly[name](n).Encode(), wasmtest.MaxComplexity))
			if !ok || !strings.Contains(failure.Message, "too complex") || failure.Setting != wasm.ComplexitySetting {
				t.Errorf("got %v", failure)
			}
		})
	}
}

func TestRefusalNamesTheLimitThatAdmits(t *testing.T) {
	for words, binary := range map[string][]byte{
		"function 1 is too complex": guesttest.Module(t, "overruns/many-joins"),
		"the module is too complex": wasmtest.Costly["module-locals"](100).Encode(),
	} {
		needed := int64(wantRefusal(t, binary, words).Requested)
		if err := check(binary, needed); err != nil {
			t.Errorf("refused at %d: %v", needed, err)
		}
		if check(binary, needed-1) == nil {
			t.Errorf("%s: admitted under %d", words, needed)
		}
	}
}

func TestCompilerOutputHasRoomToSpare(t *testing.T) {
	if err := check(guesttest.Puppet(t), wasmtest.MaxComplexity/3); err != nil {
		t.Errorf("a Go guest: %v", err)
	}
	// Unoptimised C has a local for every intermediate value.
	if err := check(wasmtest.Costly["temporaries"](1000).Encode(), wasmtest.MaxComplexity/3); err != nil {
		t.Errorf("temporaries: %v", err)
	}
}

// BenchmarkCostly loads the largest module of each shape that is admitted. The
// memory is the whole process's, so run one shape at a time:
//
//	go test -run '^$' -bench 'Costly/^loads$' -benchtime 1x
func BenchmarkCostly(b *testing.B) {
	for _, name := range slices.Sorted(maps.Keys(wasmtest.Costly)) {
		b.Run(name, func(b *testing.B) {
			binary := largestAdmitted(name)
			for b.Loop() {
				compile(b, binary)
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.Sys>>20), "MiB")
			b.ReportMetric(float64(len(binary)>>10), "file-KiB")
		})
	}
}

// largestAdmitted stops at 400KiB for whole modules, whose cost grows with their size.
func largestAdmitted(name string) []byte {
	refused := func(n int) bool {
		binary := wasmtest.Costly[name](n).Encode()
		return strings.HasPrefix(name, "module-") && len(binary) > 400<<10 || check(binary, wasmtest.MaxComplexity) != nil
	}
	n := 1
	for !refused(2 * n) {
		n *= 2
	}
	step := max(n/32, 1)
	n += step * sort.Search(n/step, func(i int) bool { return refused(n + (i+1)*step) })
	return wasmtest.Costly[name](n).Encode()
}

func compile(b *testing.B, binary []byte) {
	m, err := wasm.Load(b.Context(), binary, wasmtest.MaxComplexity)
	if err != nil {
		b.Fatal(err)
	}
	rewritten, err := meter.Rewrite(m)
	if err != nil {
		b.Fatal(err)
	}
	compiler := wazero.NewRuntime(b.Context())
	defer func() { _ = compiler.Close(b.Context()) }()
	if _, err := compiler.CompileModule(b.Context(), rewritten.Binary); err != nil {
		b.Fatal(err)
	}
}
