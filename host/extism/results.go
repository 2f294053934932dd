package extism

import (
	"context"
	"slices"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

// narrowResults clears the upper half of each i32 that a host function returns.
//
// The SDK's forwarding functions leave half of the plugin's own argument there. On
// amd64, wazero 1.12 checks 32 bits of such an address and then uses all 64.
type narrowResults struct{}

const vectorType api.ValueType = 0x7b

func (n narrowResults) NewFunctionListener(f api.FunctionDefinition) experimental.FunctionListener {
	if f.GoFunction() == nil || !slices.Contains(f.ResultTypes(), api.ValueTypeI32) {
		return nil
	}
	return n
}

func (narrowResults) After(_ context.Context, _ api.Module, f api.FunctionDefinition, words []uint64) {
	for _, kind := range f.ResultTypes() {
		switch kind {
		case api.ValueTypeI32:
			words[0] = uint64(uint32(words[0]))
		case vectorType:
			words = words[1:]
		}
		words = words[1:]
	}
}

func (narrowResults) Before(context.Context, api.Module, api.FunctionDefinition, []uint64, experimental.StackIterator) {
}

func (narrowResults) Abort(context.Context, api.Module, api.FunctionDefinition, error) {}
