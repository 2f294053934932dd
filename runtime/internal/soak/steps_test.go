package soak

import (
	"context"
	"fmt"
	"slices"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/internal/guesttest"
	"github.com/airlock/airlock/runtime/internal/wasm"
	"github.com/airlock/airlock/runtime/internal/wasmtest"
)

// Steps for the puppet.
const (
	ask  = `{"op":"ask","questions":["which?"]}`
	echo = `{"op":"tool","name":"echo","args":{"Text":"an echo"}}`
	wait = `{"op":"wait"}`
)

func answer(context.Context, abi.Result) ([]string, error) { return []string{"the answer"}, nil }

func tool(name string) abi.Request { return abi.Request{Op: abi.OpTool, Name: name} }

func task(steps ...any) abi.Task {
	return abi.Task{Agent: "puppet", Brief: guesttest.Script(steps...), Allow: []string{"*"}}
}

func delegate(tasks ...abi.Task) abi.Request { return abi.Request{Op: abi.OpDelegate, Tasks: tasks} }

func spawn(tasks ...abi.Task) abi.Request { return abi.Request{Op: abi.OpSpawn, Tasks: tasks} }

// chat has a prompt that no other run has, so that a cache of texts would grow.
func (t *trial) chat() abi.Request {
	prompt := fmt.Sprint(t.options.ID, " says ", t.random.Uint32())
	return abi.Request{Op: abi.OpChat, Chat: abi.Chat{Messages: []abi.Message{{Role: abi.RoleUser, Content: prompt}}}}
}

func (t *trial) chatter() []any { return slices.Repeat([]any{t.chat()}, 8) }

// endless is a step that only a cancel or a deadline ends.
func (t *trial) endless() any { return pick[any](t, "spin", tool("block"), tool("block")) }

// tree has one child take the steps, and another pass them on to two of its own.
func (t *trial) tree(steps ...any) abi.Request {
	leaf := task(steps...)
	return delegate(leaf, task(delegate(leaf, leaf)))
}

// giant returns a module that starts with so much memory. It changes a table, so loading takes no snapshot of it.
func giant(memory int64) []byte {
	m := wasmtest.New().Func(0, 0, "i32.const 0 ref.null table.set 0").Table(1)
	m.Memories[0].Min = uint32(memory / wasm.PageSize)
	m.Exports = append(m.Exports, wasm.Export{Name: abi.RunExport})
	return m.Encode()
}
