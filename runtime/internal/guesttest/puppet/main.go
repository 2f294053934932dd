//go:build wasip1

// Puppet is a guest for tests. It takes its steps from the brief's input, and
// finishes with each one's reply as its output. It does not use the SDK, so it
// can send what the SDK never would.
package main

import (
	"crypto/rand"
	"encoding/json"
	"os"
	"strings"
	"time"
	"unsafe"
)

//go:wasmimport airlock_v1 call
func hostCall(request unsafe.Pointer, length uint32) uint32

//go:wasmimport airlock_v1 reply
func hostReply(target unsafe.Pointer)

func send(request []byte) json.RawMessage {
	reply := make([]byte, hostCall(unsafe.Pointer(unsafe.SliceData(request)), uint32(len(request))))
	hostReply(unsafe.Pointer(unsafe.SliceData(reply)))
	return reply
}

var (
	runs     int
	skipping bool
	hoard    [][]byte
)

//go:wasmexport airlock_run
func run() {
	var brief struct {
		OK struct {
			Brief struct{ Input []json.RawMessage }
		}
	}
	_ = json.Unmarshal(send([]byte(`{"op":"brief"}`)), &brief)
	replies := []any{}
	for _, step := range brief.OK.Brief.Input {
		var action string
		if skipping {
			replies, skipping = append(replies, map[string]any{"ok": nil}), false
		} else if json.Unmarshal(step, &action) != nil {
			replies = append(replies, send(step))
		} else if outcome := act(action); outcome != nil {
			replies = append(replies, map[string]any{"ok": outcome})
		} else {
			replies = append(replies, send([]byte(action)))
		}
	}
	finish, _ := json.Marshal(map[string]any{"op": "finish", "result": map[string]any{"conclusion": "done", "output": replies}})
	send(finish)
}

// act returns nil for a text that is no action.
func act(action string) any {
	switch action {
	case "spin":
		for {
			runs++
		}
	case "hoard":
		for {
			hoard = append(hoard, make([]byte, 1<<20))
		}
	case "panic":
		panic("the puppet's own panic")
	case "deadlock":
		select {}
	case "count runs":
		runs++
		return runs
	case "clock":
		return time.Now().UnixNano()
	case "sleep an hour":
		began := time.Now()
		time.Sleep(time.Hour)
		return time.Since(began).Seconds()
	case "random":
		return rand.Text()
	case "look around":
		_, err := os.ReadDir("/")
		return map[string]any{"args": len(os.Args), "env": len(os.Environ()), "files": err == nil}
	case "skip the next step if there is room":
		var budget struct{ OK struct{ Window int } }
		_ = json.Unmarshal(send([]byte(`{"op":"budget"}`)), &budget)
		skipping = budget.OK.Window >= 1000
		return skipping
	case "spawn myself":
		return send([]byte(`{"op":"delegate","tasks":[{"agent":"puppet","allow":["*"],"brief":{"input":["spawn myself"]}}]}`))
	case "print":
		_, err := os.Stdout.WriteString("hello from the puppet\n")
		return err == nil
	case "deep json":
		var value any
		return json.Unmarshal([]byte(strings.Repeat("[", 1000)+strings.Repeat("]", 1000)), &value) == nil
	}
	return nil
}

func main() {}
