package abi

import (
	"encoding/json"
	"fmt"
)

// A Reply is the host's answer to a request. Exactly one field is set.
type Reply[T any] struct {
	OK    *T     `json:"ok,omitempty"`
	Error *Error `json:"error,omitempty"`
}

// Code is the kind of an [Error]. It is an error, so that
// errors.Is(err, abi.Denied) works.
type Code string

// Later releases may add codes.
const (
	BadRequest  Code = "bad_request"
	Denied      Code = "denied"
	NotFound    Code = "not_found"
	Unsupported Code = "unsupported" // such as a binary file given to Read
	TooLarge    Code = "too_large"
	ToolFailed  Code = "tool_failed"
	// Conflict is a write that was based on a version that is no longer current.
	Conflict Code = "conflict"
	// OutcomeUnknown is a call during which the run stopped. It was not made again.
	OutcomeUnknown Code = "outcome_unknown"
	// Stopped is what a host's own function gets where a Wasm guest would trap.
	Stopped Code = "stopped"
)

func (c Code) Error() string { return string(c) }

// An Error is a refusal or fault that a guest can handle. An overrun is never
// an Error: it ends the run with a [Failure].
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	// Grant is, for a denial, a grant that would have allowed the request.
	Grant string `json:"grant,omitempty"`
}

// Errorf returns an Error with a formatted message.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return string(e.Code) + ": " + e.Message }

// Unwrap returns the code.
func (e *Error) Unwrap() error { return e.Code }

// BriefReply is the brief, and what this run holds.
type BriefReply struct {
	Brief  Brief           `json:"brief"`
	Entry  string          `json:"entry,omitempty"`
	Config json.RawMessage `json:"config,omitempty"`
	Tools  []ToolDef       `json:"tools"`
	Agents []AgentDef      `json:"agents"`
	// Task names the longer piece of work that the run is part of, if there is one.
	Task string `json:"task,omitempty"`
	// MayFork says that the agent holds the grant "Fork".
	MayFork bool `json:"may_fork,omitempty"`
	// Fork is, in a forked child, its parent's last model call, with the model's
	// reply as its last message.
	Fork *Chat `json:"fork,omitempty"`
}

// An AgentDef describes an agent to which a run may delegate.
type AgentDef struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"input_schema,omitempty"`
}

// CountReply is what a chat request with the same fields would reserve for its prompt.
type CountReply struct {
	Tokens int64 `json:"tokens"`
}

// CheckReply says why a finish request with the same result would fail, if it would.
type CheckReply struct {
	Problem string `json:"problem,omitempty"`
	// ProcessLeaked says that the result would be taken, but flagged.
	ProcessLeaked bool `json:"process_leaked,omitempty"`
}

// ToolReply is a tool's output.
type ToolReply struct {
	// Text is the output as a model should see it.
	Text string `json:"text"`
	// Data is the output for programs, where the tool has such a form.
	Data json.RawMessage `json:"data,omitempty"`
	// Truncated says that there is more, and Text says so too.
	Truncated bool `json:"truncated,omitempty"`
	// Next holds the arguments that fetch the next page.
	Next json.RawMessage `json:"next,omitempty"`
}

// A Page is part of an artifact.
type Page struct {
	Text string `json:"text"`
	// Next is the offset of the following page, or 0 after the last.
	Next  int64 `json:"next,omitempty"`
	Bytes int64 `json:"bytes"`
}

// A LogEntry is one step of an agent's work log.
type LogEntry struct {
	Step   string `json:"step"`
	Status string `json:"status,omitempty"`
	// Detail is the step's partial result.
	Detail string `json:"detail,omitempty"`
}

// A LogPage is part of a work log.
type LogPage struct {
	Entries []LogEntry `json:"entries"`
	// First is the number of the first of Entries, from 0. It is above the offset
	// that was asked for if the log's oldest entries are in the journal only.
	First int64 `json:"first"`
	// Next is the offset of the following page, or 0 after the last.
	Next  int64 `json:"next,omitempty"`
	Total int64 `json:"total"`
}

// WaitReply is the next spawned child to finish, or to ask a question.
type WaitReply struct {
	Handle int    `json:"handle"`
	Result Result `json:"result"`
}
