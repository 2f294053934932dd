package wasm_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/airlock/airlock/runtime/internal/wasm"
	"github.com/airlock/airlock/runtime/internal/wasmtest"
)

func TestFixedBounds(t *testing.T) {
	entries := func(n int, entry string) string { return fmt.Sprint(n) + wasmtest.Repeat(n, entry) }
	listOf := func(id byte, entry string) func(int) []byte {
		return func(n int) []byte { return section(id, entries(n, entry)) }
	}
	for name, c := range map[string]struct {
		limit int
		build func(n int) []byte
		words string
	}{
		"types":      {10_000, listOf(1, "0x60 0 0"), "too many types"},
		"parameters": {1_000, func(n int) []byte { return wasmtest.New().Type(n, 0).Encode() }, "too many parameters"},
		"results":    {1_000, func(n int) []byte { return wasmtest.New().Type(0, n).Encode() }, "too many results"},
		"values in all types": {500_000, func(n int) []byte {
			m := &wasmtest.Module{}
			for ; n > 0; n -= 1000 {
				m.Type(min(n, 1000), 0)
			}
			return m.Encode()
		}, "more than 500000 parameters and results"},
		"imports": {1_000, listOf(2, "0 0 0x03 0x7f 0"), "too many imports"},
		"functions": {200_000, func(n int) []byte {
			m := wasmtest.New().Func(0, 0, "")
			m.Funcs = slices.Repeat(m.Funcs, n)
			return m.Encode()
		}, "too many functions"},
		"tables": {100, listOf(4, "0x70 0 0"), "too many tables"},
		"tables, some imported": {100, func(n int) []byte {
			return appendSection(section(2, entries(60, "0 0 0x01 0x70 0 0")), 4, entries(n-60, "0x70 0 0"))
		}, "too many tables"},
		"table entries": {500_000, func(n int) []byte { return section(4, fmt.Sprint("2 0x70 0 1 0x70 0 ", n-1)) }, "tables start with 500001 entries"},
		"pages":         {65_536, func(n int) []byte { return section(5, fmt.Sprint("1 0 ", n)) }, "larger than 4GiB"},
		"most pages":    {65_536, func(n int) []byte { return section(5, fmt.Sprint("1 1 0 ", n)) }, "larger than 4GiB"},
		"globals":       {10_000, listOf(6, "0x7f 0 i32.const 0 end"), "too many globals"},
		"exports": {10_000, func(n int) []byte {
			return appendSection(section(5, "1 0 1"), 7, entries(n, "0 0x02 0"))
		}, "too many exports"},
		"element segments": {100_000, listOf(9, "1 0 0"), "too many element segments"},
		"element items": {500_000, func(n int) []byte {
			return section(9, "2 5 0x70 1 ref.null end 5 0x70 "+entries(n-1, "ref.null end"))
		}, "too many element items"},
		"data segments": {100_000, listOf(11, "1 0"), "too many data segments"},
		"locals":        {50_000, func(n int) []byte { return wasmtest.New().Func(0, n, "").Encode() }, "declares 50001 locals"},
		"groups of locals": {50_000, func(n int) []byte {
			m := wasmtest.New().Func(0, 0, "")
			m.Funcs[0].Locals = wasmtest.Assemble(entries(n, "0 0x7f"))
			return m.Encode()
		}, "too many groups of locals"},
		"custom sections": {1_000, func(n int) []byte {
			return append([]byte(header), wasmtest.Assemble(wasmtest.Repeat(n, "0 1 0"))...)
		}, "more than 1000 custom sections"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := wasm.Parse(c.build(c.limit)); err != nil {
				t.Errorf("at the limit: %v", err)
			}
			_ = wantRefusal(t, c.build(c.limit+1), c.words)
		})
	}
}
