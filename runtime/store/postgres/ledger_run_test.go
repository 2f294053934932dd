package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/internal/postgrestest"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/internal/wasm"
	"github.com/airlock/airlock/runtime/internal/wasmtest"
)

// busyGuest burns many slices of fuel before each of its requests, and ignores the replies.
func busyGuest(t *testing.T, requests ...abi.Request) []byte {
	const spin = ` i32.const 2000000 local.set 0 loop local.get 0 i32.const 1 i32.sub local.tee 0 br_if 0 end `
	var data []byte
	body := ""
	for _, request := range requests {
		encoded, err := json.Marshal(request)
		succeeds(t, err)
		body += spin + fmt.Sprintf("i32.const %d i32.const %d call 0 drop", len(data), len(encoded))
		data = append(data, encoded...)
	}
	m := wasmtest.New().Type(2, 1).Func(2, 0, "").Func(0, 1, body)
	m.Imports = []wasm.Import{{Module: abi.ImportModule, Name: "call"}}
	m.Exports = append(m.Exports, wasm.Export{Name: abi.RunExport, Index: 1})
	m.Data = []wasm.Data{{Offset: wasmtest.Constant("i32.const 0"), Bytes: data}}
	return m.Encode()
}

// A wordyModel uses all of each cap.
type wordyModel struct{ tokens atomic.Int64 }

func (*wordyModel) Name() string { return "scripted" }

func (m *wordyModel) Complete(_ context.Context, prompt host.Prompt) (host.Completion, error) {
	m.tokens.Add(1 + prompt.MaxTokens)
	return host.Completion{Message: abi.Message{Content: "words"}, Usage: &host.TokenUsage{Prompt: 1, Completion: prompt.MaxTokens}}, nil
}

func TestRunsAreBilledAsInMemory(t *testing.T) {
	chat := abi.Request{Op: abi.OpChat, Chat: abi.Chat{Messages: []abi.Message{{Role: abi.RoleUser, Content: "go"}}, MaxTokens: 500}}
	finish := abi.Request{Op: abi.OpFinish, Result: json.RawMessage(`{"conclusion":"done"}`)}
	delegate := abi.Request{Op: abi.OpDelegate}
	for i := range 6 {
		delegate.Tasks = append(delegate.Tasks, abi.Task{Agent: "child", Brief: abi.Brief{Goal: fmt.Sprint("part ", i)}})
	}
	var ample []abi.Usage
	for _, books := range []ledger.Ledger{ledger.NewMemory(), openAt(t, postgrestest.URL(t)).Ledger()} {
		ctx, model := t.Context(), &wordyModel{}
		r, err := runtime.New(runtime.Options{Model: model, Ledger: books})
		succeeds(t, err)
		defer r.Close()
		child, err := r.Load(ctx, busyGuest(t, chat, chat, finish))
		succeeds(t, err, r.Register("child", child))
		parent, err := r.Load(ctx, busyGuest(t, delegate, chat, finish))
		succeeds(t, err)
		for _, budget := range []int64{100_000, 3000} {
			team := fmt.Sprint("team ", budget)
			succeeds(t, books.Open(ctx, ledger.Account{ID: team, Limits: abi.Limits{Tokens: budget}}))
			result, err := r.Run(ctx, parent, abi.Brief{Goal: "share it out"}, runtime.RunOptions{Account: team, Allow: []string{"Agent"}})
			bill, closeErr := books.Close(ctx, team)
			succeeds(t, err, closeErr)
			if used := model.tokens.Swap(0); result.Failure != nil || bill.TotalTokens != used || used > budget || bill.Children != 6 || bill.Fuel != result.Usage.Fuel {
				t.Fatalf("the model used %d tokens of %d, and the bill is %+v: %v", used, budget, bill, result.Failure)
			}
			if bill.ModelCalls == 13 {
				ample = append(ample, bill)
			}
		}
	}
	if len(ample) != 2 || ample[0] != ample[1] {
		t.Errorf("got the bills %+v for whole runs, want two that are the same", ample)
	}
}
