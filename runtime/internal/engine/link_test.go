package engine

import (
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/airlock/airlock/runtime/internal/wasm"
)

func TestWASIHasEveryFunctionWithItsSignature(t *testing.T) {
	peer := wazero.NewRuntime(t.Context())
	defer func() { _ = peer.Close(t.Context()) }()
	compiled, err := wasi_snapshot_preview1.NewBuilder(peer).Compile(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if got, want := len(wasiFuncs), len(compiled.ExportedFunctions()); got != want {
		t.Errorf("there are %d functions, and wazero has %d", got, want)
	}
	for name, def := range compiled.ExportedFunctions() {
		if f, found := wasiFuncs[name]; !found || !f.matches(wasm.FuncType{Params: def.ParamTypes(), Results: def.ResultTypes()}) {
			t.Errorf("%s is missing, or has another signature than in wazero", name)
		}
	}
}
