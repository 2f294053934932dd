package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/internal/meter"
	"github.com/airlock/airlock/runtime/internal/wasm"
)

const (
	extismEnv  = "extism:host/env"
	extismUser = "extism:host/user"

	commandExport      = "_start"
	constructorsExport = "__wasm_call_ctors"
	haskellExport      = "hs_init"
)

// initArgs holds the arguments of the one initializer that takes any: argc and argv.
var initArgs = map[string][]uint64{haskellExport: {0, 0}}

// A pluginShape is what the exports of an Extism plugin say about calling it.
type pluginShape struct {
	// functions can be an agent's entry. They are sorted.
	functions []string
	// initializers run in each run, and are empty where they ran at load.
	initializers []string
}

// isPlugin tells a plugin from a native module, even a broken one. A plugin
// that imports nothing of Extism's still returns a code, as airlock_run never does.
func isPlugin(m *wasm.Module) bool {
	imports := func(prefix string) bool {
		return slices.ContainsFunc(m.Imports, func(i wasm.Import) bool { return strings.HasPrefix(i.Module, prefix) })
	}
	if imports(extismEnv) || imports(extismUser) {
		return true
	}
	if _, native := m.Export(abi.RunExport); native || imports("airlock_v") {
		return false
	}
	return slices.ContainsFunc(m.Exports, func(e wasm.Export) bool {
		return isPluginFunction(m, e) && len(m.Signature(e.Index).Results) == 1
	})
}

func isPluginFunction(m *wasm.Module, export wasm.Export) bool {
	if export.Kind != wasm.KindFunc || belongsToToolchain(export.Name) {
		return false
	}
	signature := m.Signature(export.Index)
	return hostFunc{}.matches(signature) || hostFunc{results: "i"}.matches(signature)
}

func belongsToToolchain(name string) bool {
	return name == abi.InitExport || name == "hs_exit" || strings.HasPrefix(name, "__") || strings.HasPrefix(name, "asyncify_")
}

// checkPlugin stands in for the checks on a native module's exports.
func checkPlugin(m *wasm.Module) error {
	if export, found := m.Export(haskellExport); found && (export.Kind != wasm.KindFunc || len(m.Signature(export.Index).Params) != 2) {
		return abi.Failf(abi.InvalidModule, "the export %q must be a function of two parameters", haskellExport)
	}
	if !slices.ContainsFunc(m.Exports, func(e wasm.Export) bool { return isPluginFunction(m, e) }) {
		return abi.Failf(abi.InvalidModule, "the plugin exports no function to call: one takes no parameters, and returns an i32 or nothing")
	}
	return nil
}

// describePlugin picks the same initializers as Extism's Go SDK.
func (m *Module) describePlugin(parsed *wasm.Module) {
	m.plugin = &pluginShape{}
	for _, export := range parsed.Exports {
		if isPluginFunction(parsed, export) {
			m.plugin.functions = append(m.plugin.functions, export.Name)
		}
	}
	slices.Sort(m.plugin.functions)

	if parsed.Start != nil {
		m.initializers = append(m.initializers, meter.StartExport)
	}
	add := func(name string) bool {
		export, found := parsed.Export(name)
		if found = found && export.Kind == wasm.KindFunc && len(parsed.Signature(export.Index).Params) == len(initArgs[name]); found {
			m.initializers = append(m.initializers, name)
		}
		return found
	}
	if reactor, haskell := add(abi.InitExport), add(haskellExport); !reactor && !haskell {
		add(constructorsExport)
	}
	// A command initialises itself, and at load nobody knows which entry will be called.
	if m.plugin.has(commandExport) {
		m.postponeInitializers()
	}
}

func (m *Module) postponeInitializers() { m.plugin.initializers, m.initializers = m.initializers, nil }

func (s *pluginShape) has(name string) bool {
	_, found := slices.BinarySearch(s.functions, name)
	return found
}

// choose returns the function that an agent's entry stands for.
func (s *pluginShape) choose(entry string) (string, error) {
	if entry != "" {
		if !s.has(entry) {
			return "", s.badEntry("the plugin has no function %.80q", entry)
		}
		return entry, nil
	}
	for _, name := range []string{abi.RunExport, "run"} {
		if s.has(name) {
			return name, nil
		}
	}
	// TinyGo exports _start beside a plugin's own function.
	switch names := s.functions; {
	case len(names) == 1, len(names) == 2 && names[1] == commandExport:
		return names[0], nil
	case len(names) == 2 && names[0] == commandExport:
		return names[1], nil
	}
	return "", s.badEntry("the plugin has several functions, and no entry says which to call")
}

func (s *pluginShape) badEntry(format string, args ...any) error {
	const most = 20
	list := fmt.Sprintf("%.80q", s.functions[:min(len(s.functions), most)])
	if list = list[1 : len(list)-1]; len(s.functions) > most {
		list += fmt.Sprintf(" and %d more", len(s.functions)-most)
	}
	failure := abi.Failf(abi.InvalidModule, "%s: it exports %s", fmt.Sprintf(format, args...), list)
	failure.Setting = "entry"
	return failure
}
