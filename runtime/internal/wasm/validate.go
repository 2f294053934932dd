package wasm

import (
	"context"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/airlock/airlock/abi"
)

// Load parses, checks and validates a binary, without compiling it.
func Load(ctx context.Context, binary []byte, maxComplexity int64) (*Module, error) {
	m, err := Parse(binary)
	if err != nil {
		return nil, err
	}
	if err := m.Check(maxComplexity); err != nil {
		return nil, err
	}
	if err := m.validate(ctx); err != nil {
		return nil, err
	}
	return m, nil
}

// validate has wazero type-check the module as it was given.
//
// wazero has no call for that alone. It asks for function listeners between
// validating and compiling, which is the place to jump out.
func (m *Module) validate(ctx context.Context) (err error) {
	type valid struct{}
	defer func() {
		if cause := recover(); cause != nil && cause != (valid{}) {
			err = abi.Failf(abi.InvalidModule, "the module is not valid WebAssembly: %.300v", cause)
		}
	}()
	validator := wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfigInterpreter())
	defer func() { _ = validator.Close(ctx) }()
	jumpOut := experimental.FunctionListenerFactoryFunc(func(api.FunctionDefinition) experimental.FunctionListener {
		panic(valid{})
	})
	if _, err := validator.CompileModule(experimental.WithFunctionListenerFactory(ctx, jumpOut), m.Bare); err != nil {
		return abi.Failf(abi.InvalidModule, "the module is not valid WebAssembly: %.300v", err)
	}
	return nil
}
