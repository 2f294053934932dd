package sample

import (
	"context"
	"fmt"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime/internal/wasm"
	"github.com/airlock/airlock/runtime/internal/wasmtest"
)

// TinyGuest assembles an agent whose memory starts with data. In body, function 0 is the gate.
func TinyGuest(data []byte, body string) []byte {
	m := wasmtest.New().Type(2, 1).Func(2, 0, "").Func(0, 0, body)
	m.Memories[0].Min += uint32(len(data) >> 16)
	m.Imports = []wasm.Import{{Module: abi.ImportModule, Name: "call"}}
	m.Exports = append(m.Exports, wasm.Export{Name: abi.RunExport, Index: 1})
	m.Data = []wasm.Data{{Offset: wasmtest.Constant("i32.const 0"), Bytes: data}}
	return m.Encode()
}

// Sending is the code that sends a stretch of memory to the gate.
func Sending(at, length int) string {
	return fmt.Sprintf(" i32.const %d i32.const %d call 0 drop ", at, length)
}

// SenderOf makes the requests in turn, and ignores the replies.
func SenderOf(requests ...string) []byte {
	var body strings.Builder
	at := 0
	for _, request := range requests {
		body.WriteString(Sending(at, len(request)))
		at += len(request)
	}
	return TinyGuest([]byte(strings.Join(requests, "")), body.String())
}

// A ModelFunc answers at once.
type ModelFunc func(host.Prompt) string

// Name implements [host.Model].
func (ModelFunc) Name() string { return "scripted" }

// Complete implements [host.Model].
func (m ModelFunc) Complete(_ context.Context, prompt host.Prompt) (host.Completion, error) {
	return host.Completion{
		Message: abi.Message{Role: abi.RoleAssistant, Content: m(prompt)}, FinishReason: abi.FinishStop,
		Usage: &host.TokenUsage{Prompt: 100, Completion: 10},
	}, nil
}
