package view_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/journal/view"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func record(tb testing.TB, j journal.Journal, path string, attempt int, ending *journal.Ending, frames ...journal.Frame) {
	tb.Helper()
	ctx := tb.Context()
	w, err := j.Begin(ctx, journal.Start{Run: "run", Path: path, Attempt: attempt, Spec: json.RawMessage("{}")}, nil)
	for seq, frame := range frames {
		if err = errors.Join(err, j.Intend(ctx, w, seq, frame.Intent)); frame.Stake != nil {
			err = errors.Join(err, j.Stake(ctx, w, seq, *frame.Stake))
		}
		if frame.Outcome != nil {
			err = errors.Join(err, j.Conclude(ctx, w, seq, *frame.Outcome))
		}
	}
	if ending != nil {
		err = errors.Join(err, j.End(ctx, w, *ending))
	}
	if err != nil {
		tb.Fatal(err)
	}
}

// rootOf returns the record of an agent that made those requests, and then died.
func rootOf(tb testing.TB, frames ...journal.Frame) *view.Record {
	tb.Helper()
	j := journal.NewMemory(1 << 30)
	record(tb, j, "0", 0, nil, frames...)
	return must(view.Open(tb.Context(), j, "run")).Agents[0].Last()
}

func exchange(request abi.Request, reply any) journal.Frame {
	return journal.Frame{
		Intent:  journal.Intent{Request: must(abi.Encode(request))},
		Outcome: &journal.Outcome{Reply: must(abi.Encode(map[string]any{"ok": reply}))},
	}
}

func tool(text string) journal.Frame {
	return exchange(abi.Request{Op: abi.OpTool, Name: "Read"}, abi.ToolReply{Text: text})
}

func chat(messages ...abi.Message) journal.Frame {
	return exchange(abi.Request{Op: abi.OpChat, Chat: abi.Chat{Messages: messages}}, abi.ChatReply{})
}

func user(text string) abi.Message { return abi.Message{Role: abi.RoleUser, Content: text} }

func answering(id, text string) abi.Message {
	return abi.Message{Role: abi.RoleTool, ToolCallID: id, Content: text}
}

// prose returns words of which no stretch repeats, with all that JSON escapes.
func prose(seed uint64, words int) string {
	random := rand.New(rand.NewPCG(seed, 0))
	var text strings.Builder
	for range words {
		fmt.Fprintf(&text, "%x%s", random.Uint32(), []string{" ", " ", "\n", "\t", `"`, `\n`, `\`, "<", "渡", "\x1b", "\r\n", `\u0041`}[random.IntN(12)])
	}
	return text.String()
}
