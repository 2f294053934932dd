package engine

import (
	"context"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/internal/meter"
	"github.com/airlock/airlock/runtime/internal/wasm"
)

// hostCallFuel is the flat price of leaving compiled code.
const hostCallFuel = 500

// A hostFunc is something that a guest can import. In its signature "i" is an
// i32 and "I" an i64. Parameters arrive in stack, and the result replaces them.
type hostFunc struct {
	params, results string
	call            func(in *Instance, stack []uint64)
}

// guestImports is the allow-list: a guest may import nothing else.
var guestImports = map[string]map[string]hostFunc{
	abi.ImportModule: nativeFuncs,
	wasiModule:       wasiFuncs,
	extismEnv:        kernelFuncs,
	extismUser:       userFuncs,
}

func valueTypes(signature string) []byte {
	return []byte(strings.NewReplacer("i", string(rune(wasm.I32)), "I", string(rune(wasm.I64))).Replace(signature))
}

func (f hostFunc) matches(t wasm.FuncType) bool {
	return string(t.Params) == string(valueTypes(f.params)) && string(t.Results) == string(valueTypes(f.results))
}

// checkLinkage checks a module's imports and exports against the guest ABI.
func checkLinkage(m *wasm.Module) error {
	for _, entry := range m.Imports {
		if err := checkImport(m, entry); err != nil {
			return err
		}
	}
	if isPlugin(m) {
		return checkPlugin(m)
	}
	if memory, found := m.Export(abi.MemoryExport); !found || memory.Kind != wasm.KindMemory {
		return abi.Failf(abi.InvalidModule, "the module does not export its memory as %q", abi.MemoryExport)
	}
	if _, found := m.Export(abi.RunExport); !found {
		hint := ""
		if _, isCommand := m.Export("_start"); isCommand {
			hint = ": it is a WASI command (with Go, build with -buildmode=c-shared and register an agent with the SDK)"
		}
		return abi.Failf(abi.InvalidModule, "the module does not export %q%s", abi.RunExport, hint)
	}
	for _, name := range []string{abi.RunExport, abi.InitExport} {
		if export, found := m.Export(name); found && (export.Kind != wasm.KindFunc || !(hostFunc{}).matches(m.Signature(export.Index))) {
			return abi.Failf(abi.InvalidModule, "the export %q must be a function with no parameters and no results", name)
		}
	}
	return nil
}

func checkImport(m *wasm.Module, entry wasm.Import) error {
	f, known := guestImports[entry.Module][entry.Name]
	switch {
	case entry.Module != abi.ImportModule && strings.HasPrefix(entry.Module, "airlock_v"):
		return abi.Failf(abi.InvalidModule, "the module is built for the ABI %.40q, and this Airlock speaks %q", entry.Module, abi.ImportModule)
	case !known && isPlugin(m):
		return abi.Failf(abi.InvalidModule, "unknown import %.80q from %.80q: a plugin may import only the functions of %s and %s, and airlock_call from %s",
			entry.Name, entry.Module, extismEnv, wasiModule, extismUser)
	case !known:
		return abi.Failf(abi.InvalidModule, "unknown import %.80q from %.80q: a guest may import only the functions of %s and %s",
			entry.Name, entry.Module, abi.ImportModule, wasiModule)
	case entry.Kind != wasm.KindFunc || !f.matches(m.Signature(entry.Index)):
		spell := strings.NewReplacer("i", " i32", "I", " i64")
		return abi.Failf(abi.InvalidModule, "the import %q from %q must be (func (param%s) (result%s))",
			entry.Name, entry.Module, spell.Replace(f.params), spell.Replace(f.results))
	}
	return nil
}

// link instantiates the host functions that a compiled module imports.
func link(ctx context.Context, runtime wazero.Runtime, compiled wazero.CompiledModule) error {
	builders := map[string]wazero.HostModuleBuilder{}
	for _, imported := range compiled.ImportedFunctions() {
		module, name, _ := imported.Import()
		if builders[module] == nil {
			builders[module] = runtime.NewHostModuleBuilder(module)
		}
		f, price := guestImports[module][name], int64(hostCallFuel)
		if module == meter.ImportModule {
			// A refuel must be free, or fuel would depend on the size of a slice.
			f, price = meterFuncs[name], 0
		}
		builders[module].NewFunctionBuilder().WithGoFunction(api.GoFunc(func(ctx context.Context, stack []uint64) {
			in := ctx.Value(instanceKey{}).(*Instance)
			in.must(in.Burn(price))
			f.call(in, stack)
			if f.results == "i" {
				// On amd64, wazero would add the upper half too to an address that it has checked.
				stack[0] = uint64(uint32(stack[0]))
			}
		}), valueTypes(f.params), valueTypes(f.results)).Export(name)
	}
	for _, builder := range builders {
		if _, err := builder.Instantiate(ctx); err != nil {
			return err
		}
	}
	return nil
}
