package extism

import (
	"context"
	"crypto/rand"
	"io"
	"time"

	sdk "github.com/extism/go-sdk"
	"github.com/tetratelabs/wazero"
)

// system is an instance's WASI: real clocks and randomness, the manifest's
// folders, and no arguments or environment.
func (t *Tool) system(ctx context.Context) wazero.ModuleConfig {
	return ownStreams{wazero.NewModuleConfig().
		WithSysWalltime().WithSysNanotime().WithRandSource(rand.Reader).WithFSConfig(t.folders.config()).
		WithStdout(stream{"stdout", t.options.Log}).WithStderr(stream{"stderr", t.options.Log}).
		WithNanosleep(func(nanoseconds int64) {
			select {
			case <-time.After(time.Duration(nanoseconds)):
			case <-ctx.Done():
			}
		})}
}

// ownStreams ignores the SDK when EXTISM_ENABLE_WASI_OUTPUT makes it hand over
// the process's streams. The SDK's last step, WithName, unwraps it.
type ownStreams struct{ wazero.ModuleConfig }

func (c ownStreams) WithStdout(io.Writer) wazero.ModuleConfig { return c }

func (c ownStreams) WithStderr(io.Writer) wazero.ModuleConfig { return c }

func (c ownStreams) WithStartFunctions(names ...string) wazero.ModuleConfig {
	return ownStreams{c.ModuleConfig.WithStartFunctions(names...)}
}

type stream struct {
	name string
	log  func(level, message string)
}

func (s stream) Write(data []byte) (int, error) {
	if s.log != nil {
		s.log(s.name, string(data))
	}
	return len(data), nil
}

// logFunctions replace the SDK's, whose level is one setting for the whole process.
func logFunctions(log func(level, message string)) []sdk.HostFunction {
	least := sdk.LogLevelTrace
	if log == nil {
		least, log = sdk.LogLevelOff, func(_, _ string) {}
	}
	functions := []sdk.HostFunction{ownFunction("get_log_level", nil, []sdk.ValueType{sdk.ValueTypeI32},
		func(_ context.Context, _ *sdk.CurrentPlugin, stack []uint64) {
			stack[0] = sdk.EncodeI32(least.ExtismCompat())
		})}
	for _, level := range []string{"trace", "debug", "info", "warn", "error"} {
		functions = append(functions, ownFunction("log_"+level, []sdk.ValueType{sdk.ValueTypePTR}, nil,
			func(_ context.Context, current *sdk.CurrentPlugin, stack []uint64) {
				log(level, string(take(current, stack[0])))
			}))
	}
	return functions
}

func ownFunction(name string, params, results []sdk.ValueType, call sdk.HostFunctionStackCallback) sdk.HostFunction {
	function := sdk.NewHostFunctionWithStack(name, call, params, results)
	function.SetNamespace(ownModule)
	return function
}

// take returns a copy of a block, and frees it as the SDK's functions do.
func take(current *sdk.CurrentPlugin, offset uint64) []byte {
	data, err := current.ReadBytes(offset)
	must(err)
	must(current.Free(offset))
	return data
}

// must traps the plugin. wazero returns the error from its call.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
