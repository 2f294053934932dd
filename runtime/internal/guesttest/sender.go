package guesttest

import (
	"fmt"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/internal/wasm"
	"github.com/airlock/airlock/runtime/internal/wasmtest"
)

// Sender assembles a module that makes the requests in turn, and ignores the replies.
func Sender(requests ...string) []byte {
	var code, data strings.Builder
	for _, request := range requests {
		fmt.Fprintf(&code, " i32.const %d i32.const %d call 0 drop ", data.Len(), len(request))
		data.WriteString(request)
	}
	m := wasmtest.New().Type(2, 1).Func(2, 0, "").Func(0, 0, code.String())
	m.Memories[0].Min += uint32(data.Len() >> 16)
	m.Imports = []wasm.Import{{Module: abi.ImportModule, Name: "call"}}
	m.Exports = append(m.Exports, wasm.Export{Name: abi.RunExport, Index: 1})
	m.Data = []wasm.Data{{Offset: wasmtest.Constant("i32.const 0"), Bytes: []byte(data.String())}}
	return m.Encode()
}
