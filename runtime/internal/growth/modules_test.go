//go:build unix

package growth

import (
	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/internal/wasm"
	"github.com/airlock/airlock/runtime/internal/wasmtest"
)

// statement loads, branches, stores and calls.
const statement = "local.get 0 i32.load # if local.get 0 local.get 1 i32.store # else call 0 end local.get 1 i32.const # i32.add local.set 1"

var moduleJobs = []job{
	{"load/functions", 100, "functions of 5 statements", loading(func(_ *lab, m *wasmtest.Module, n int) {
		for range n {
			m.Func(0, 2, wasmtest.Repeat(5, statement))
		}
	})},
	{"load/function", 100, "statements in one function", loading(func(_ *lab, m *wasmtest.Module, n int) {
		m.Func(0, 2, wasmtest.Repeat(n, statement))
	})},
	{"load/table", 500, "empty functions in a table", loading(func(_ *lab, m *wasmtest.Module, n int) {
		for range n {
			m.Func(0, 0, "")
		}
		m.Table(n).Func(0, 1, "local.get 0 call_indirect 0 0")
	})},
	{"load/data", 2000, "data segments of 1 KB", loading(func(l *lab, m *wasmtest.Module, n int) {
		text := []byte(l.prose(1000)[:1000])
		m.Memories[0].Min += uint32(n / 64)
		m.Data = listOf(n, func(i int) wasm.Data {
			return wasm.Data{Offset: wasmtest.Constant(numbered("i32.const %d")(1024 * i)), Bytes: text}
		})
	})},
}

// loading checks, meters, compiles and snapshots a module, with no cache.
func loading(fill func(l *lab, m *wasmtest.Module, n int)) func(*lab, int) func() {
	return func(l *lab, n int) func() {
		m := wasmtest.New().Func(0, 0, "")
		m.Exports = append(m.Exports, wasm.Export{Name: abi.RunExport})
		fill(l.start(runtime.Options{}), m, n)
		module := m.Encode()
		return func() { l.Unload(must(l.Load(l.ctx, module))) }
	}
}
