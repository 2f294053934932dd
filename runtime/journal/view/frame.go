package view

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

// State says what came of a request.
type State string

// InFlight means that no outcome was recorded, and Ended that the request ended its run.
const (
	Answered State = "answered"
	Refused  State = "refused"
	Ended    State = "ended"
	InFlight State = "in_flight"
)

// A Frame is one request at the gate, in short.
type Frame struct {
	Seq int `json:"frame"`
	// Op is empty if the request is malformed.
	Op    abi.Op     `json:"op"`
	About string     `json:"about,omitempty"`
	State State      `json:"state"`
	Error *abi.Error `json:"error,omitempty"`
	// Reused says that the reply came from an earlier attempt, and cost nothing.
	Reused bool `json:"reused,omitempty"`
	// Charge is, for a frame in flight, the most that it can have cost.
	Charge abi.Usage `json:"charge,omitzero"`
	// Fuel is what the instance had burnt by then.
	Fuel int64 `json:"fuel"`
	// At is when it began, in seconds of the instance's timeout, which stands still while it waits for a person.
	At           float64 `json:"at"`
	Seconds      float64 `json:"seconds"`
	RequestBytes int     `json:"request_bytes"`
	ReplyBytes   int     `json:"reply_bytes"`
	// Context is set if the request reached a model.
	Context *Context `json:"context,omitempty"`
	// Window is set if a model answered, in this attempt or an earlier one.
	Window Window `json:"window,omitzero"`
	// Stored lists the texts that the frame brought, and whether a model saw them.
	Stored []*Stored `json:"stored,omitempty"`
}

// A Window is the tokens that one model call held.
type Window struct {
	Prompt     int64 `json:"prompt_tokens"`
	Completion int64 `json:"completion_tokens"`
}

// windowOf is zero for any reply but a model's.
func windowOf(reply []byte) Window {
	var fields struct{ OK Window }
	_ = json.Unmarshal(reply, &fields)
	return fields.OK
}

// A Detail is one frame, whole.
type Detail struct {
	*Frame
	Request Body `json:"request"`
	Reply   Body `json:"reply,omitzero"`
	// Messages and Dropped compare a model call with that of Context.Since.
	// Messages has an item for each of the request's.
	Messages []Change  `json:"messages,omitempty"`
	Dropped  []Message `json:"dropped,omitempty"`
	// The guest saw neither of these.
	Sources []host.Source `json:"sources,omitempty"`
	Denials []abi.Denial  `json:"denials,omitempty"`

	// Chat and Answer are the request and the reply of a chat, decoded.
	Chat   *abi.Chat      `json:"-"`
	Answer *abi.ChatReply `json:"-"`
}

// Frames lists the record's frames.
func (r *Record) Frames(ctx context.Context) ([]*Frame, error) {
	frames := []*Frame{}
	err := r.walk(ctx, func(_ *exchange, frame *Frame, _ comparison) { frames = append(frames, frame) })
	return frames, err
}

// Frame returns one frame whole. They count from 0.
func (r *Record) Frame(ctx context.Context, seq int) (*Detail, error) {
	var detail *Detail
	count := 0
	err := r.walk(ctx, func(x *exchange, frame *Frame, compared comparison) {
		if count++; x.seq != seq {
			return
		}
		detail = &Detail{Frame: frame, Request: x.Intent.Request, Messages: compared.changes, Dropped: compared.dropped}
		if x.Outcome != nil {
			detail.Reply, detail.Sources, detail.Denials = x.Outcome.Reply, x.Outcome.Sources, x.Outcome.Denials
		}
		if x.request.Op == abi.OpChat {
			detail.Chat = &x.request.Chat
		}
		if x.succeeded(abi.OpChat) {
			detail.Answer = new(decodeBounded[abi.ChatReply](x.ok))
		}
	})
	if err == nil && detail == nil {
		err = fmt.Errorf("agent %s has no frame %d: it has %d, which count from 0", r.stored.Start.Path, seq, count)
	}
	return detail, err
}

// walk reads each frame once. A frame's Stored is complete only after the last.
func (r *Record) walk(ctx context.Context, visit func(*exchange, *Frame, comparison)) error {
	var calls history
	tracer := newTracer()
	for x, err := range r.exchanges(ctx) {
		if err != nil {
			return err
		}
		frame, compared := x.summary(), comparison{}
		if x.sent() {
			compared = calls.add(x.seq, &x.request.Chat)
			frame.Context = compared.Context
			tracer.show(x.seq, x.request.Messages, compared.changes)
		}
		for _, item := range x.items(r.stored.Start.Path) {
			if stored := tracer.follow(item); stored != nil {
				frame.Stored = append(frame.Stored, stored)
			}
		}
		visit(x, frame, compared)
	}
	tracer.conclude()
	return nil
}
