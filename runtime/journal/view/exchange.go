package view

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/runes"
	"github.com/airlock/airlock/runtime/journal"
)

// An exchange is a frame, decoded as far as it can be.
type exchange struct {
	journal.Frame
	seq int
	// request has no op if it is malformed.
	request *abi.Request
	ok      json.RawMessage
	refusal *abi.Error
}

func decode(seq int, frame journal.Frame) *exchange {
	x := &exchange{Frame: frame, seq: seq, request: &abi.Request{}}
	if request, err := abi.ParseRequest(frame.Intent.Request); err == nil {
		x.request = request
	}
	var reply abi.Reply[json.RawMessage]
	if frame.Outcome != nil && json.Unmarshal(frame.Outcome.Reply, &reply) == nil {
		if x.refusal = reply.Error; reply.OK != nil {
			x.ok = *reply.OK
		}
	}
	return x
}

func (x *exchange) succeeded(op abi.Op) bool { return x.request.Op == op && x.ok != nil }

// sent reports whether a model got the request. One that a limit stopped is only stored.
func (x *exchange) sent() bool {
	return x.request.Op == abi.OpChat && (x.ok != nil || x.Stake != nil || x.Charge().ModelCalls > 0)
}

func (x *exchange) summary() *Frame {
	frame := &Frame{
		Seq: x.seq, Op: x.request.Op, About: preview(x.about()), State: Answered, Charge: x.Charge(),
		Fuel: x.Intent.Fuel, At: x.Intent.Active.Seconds(), RequestBytes: len(x.Intent.Request),
	}
	switch {
	case x.Outcome == nil:
		frame.State = InFlight
		return frame
	case x.refusal != nil:
		frame.State, frame.Error = Refused, &abi.Error{Code: abi.Code(preview(string(x.refusal.Code))), Message: preview(x.refusal.Message)}
	case x.Outcome.Reply == nil:
		frame.State = Ended
	case x.succeeded(abi.OpChat):
		frame.Window = windowOf(x.Outcome.Reply)
	}
	frame.Reused, frame.Seconds, frame.ReplyBytes = x.Outcome.Reused, x.Outcome.Elapsed.Seconds(), len(x.Outcome.Reply)
	return frame
}

func (x *exchange) about() string {
	switch r := x.request; r.Op {
	case "":
		return string(x.Intent.Request[:min(len(x.Intent.Request), 2*previewBytes)])
	case abi.OpChat:
		message := decodeBounded[abi.ChatReply](x.ok).Message
		return strings.TrimSpace(joined(message.ToolCalls, func(call abi.ToolCall) string { return call.Name }) + " " + message.Content)
	case abi.OpCount:
		if x.ok != nil {
			return fmt.Sprintf("%d tokens", decodeBounded[abi.CountReply](x.ok).Tokens)
		}
	case abi.OpTool:
		return r.Name + " " + string(r.Args)
	case abi.OpDelegate, abi.OpSpawn:
		return joined(r.Tasks, func(task abi.Task) string { return task.Agent })
	case abi.OpWait:
		if reply := decodeBounded[abi.WaitReply](x.ok); x.ok != nil {
			return fmt.Sprintf("child %d: %s", reply.Handle, reply.Result.Status)
		}
	case abi.OpAnswer, abi.OpCancel:
		return strings.TrimSpace(fmt.Sprintf("child %d %s", r.Handle, strings.Join(r.Answers, " ")))
	case abi.OpPin:
		return joined(r.Resources, func(resource abi.Resource) string { return resource.Name })
	case abi.OpAsk:
		return strings.Join(r.Questions, " ")
	case abi.OpLog:
		return r.Text
	case abi.OpSave, abi.OpRead:
		return r.Name
	case abi.OpCheck, abi.OpCheckpoint, abi.OpFinish:
		return decodeBounded[struct{ Conclusion string }](r.Result).Conclusion
	}
	return ""
}

func joined[T any](items []T, name func(T) string) string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
	}
	return strings.Join(names, ", ")
}

const previewBytes = 200

// preview returns a copy of a text's start, which keeps none of the rest alive.
func preview(text string) string {
	if len(text) <= previewBytes {
		return strings.Clone(text)
	}
	return text[:runes.Boundary(text, previewBytes)] + "…"
}
