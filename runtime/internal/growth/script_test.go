//go:build unix

package growth

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/internal/wasm"
	"github.com/airlock/airlock/runtime/internal/wasmtest"
)

// script loads a guest that makes the requests and then finishes. It traps on a refusal.
// It computes nothing, so no cost of the guest's own hides how the host's grows.
func (l *lab) script(requests ...abi.Request) abi.Agent {
	var data []byte
	for _, request := range append(slices.Clip(requests), finish(abi.Result{Conclusion: "Done."})) {
		text := encoded(request)
		data = append(binary.LittleEndian.AppendUint32(data, uint32(len(text))), text...)
	}
	// Local 0 is where the next request's length is, and local 1 counts the pages that its reply needs.
	const memorySize = "0x3f00"
	loop := fmt.Sprintf(`loop
		local.get 0 i32.const 4 i32.add local.get 0 i32.load 0 call 0
		i32.const %[1]d i32.add i32.const 16 i32.shr_u i32.const 1 i32.add local.set 1
		%[3]s local.get 1 i32.lt_u if local.get 1 %[3]s i32.sub memory.grow drop end
		i32.const %[1]d call 1
		i32.const %[1]d i32.load 0 i32.const %[2]d i32.sub if unreachable end
		local.get 0 local.get 0 i32.load 0 i32.add i32.const 4 i32.add local.set 0
		br 0 end`, len(data), binary.LittleEndian.Uint32([]byte(`{"ok`)), memorySize)

	m := wasmtest.New().Type(2, 1).Type(1, 0).Func(2, 0, "").Func(3, 0, "").Func(0, 2, loop)
	m.Imports = []wasm.Import{{Module: abi.ImportModule, Name: "call"}, {Module: abi.ImportModule, Name: "reply", Index: 1}}
	m.Exports = append(m.Exports, wasm.Export{Name: abi.RunExport, Index: 2})
	m.Memories[0].Min += uint32(len(data) >> 16)
	m.Data = []wasm.Data{{Offset: wasmtest.Constant("i32.const 0"), Bytes: data}}
	return must(l.Load(l.ctx, m.Encode()))
}

// play returns a job that is one run of a script, with every grant.
func (l *lab) play(requests ...abi.Request) func() {
	return l.run(l.script(requests...), anyBrief, allowAll)
}

var readBrief = abi.Request{Op: abi.OpBrief}

func finish(result abi.Result) abi.Request {
	return abi.Request{Op: abi.OpFinish, Result: encoded(result)}
}

func use(tool string, args object) abi.Request {
	return abi.Request{Op: abi.OpTool, Name: tool, Args: encoded(args)}
}

func chat(texts ...string) abi.Request {
	messages := listOf(len(texts), func(i int) abi.Message { return abi.Message{Role: abi.RoleUser, Content: texts[i]} })
	return abi.Request{Op: abi.OpChat, Chat: abi.Chat{Messages: messages, MaxTokens: 100}}
}

func count(texts ...string) abi.Request {
	return abi.Request{Op: abi.OpCount, Chat: chat(texts...).Chat}
}

// tasks is a request for n children of the agent that is registered as "child".
func tasks(op abi.Op, n int) abi.Request {
	return abi.Request{Op: op, Tasks: listOf(n, func(i int) abi.Task {
		return abi.Task{Agent: "child", Brief: abi.Brief{Goal: fmt.Sprint("Do part ", i)}, Allow: []string{"*"}}
	})}
}
