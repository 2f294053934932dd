package abi

import (
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"
)

// Op names what a [Request] asks for.
type Op string

// The requests of ABI version 1, and the type of each one's reply.
const (
	OpBrief      Op = "brief"      // BriefReply
	OpChat       Op = "chat"       // ChatReply
	OpCount      Op = "count"      // CountReply
	OpBudget     Op = "budget"     // Limits: what is left of each
	OpTool       Op = "tool"       // ToolReply
	OpDelegate   Op = "delegate"   // []Result, in the order of the tasks
	OpSpawn      Op = "spawn"      // []int: a handle for each task
	OpWait       Op = "wait"       // WaitReply
	OpAnswer     Op = "answer"     // an empty object
	OpCancel     Op = "cancel"     // an empty object
	OpPin        Op = "pin"        // []Resource, with their versions
	OpAsk        Op = "ask"        // []string: an answer for each question
	OpLog        Op = "log"        // an empty object
	OpReadLog    Op = "read_log"   // LogPage
	OpSave       Op = "save"       // Artifact
	OpRead       Op = "read"       // Page
	OpCheck      Op = "check"      // CheckReply
	OpCheckpoint Op = "checkpoint" // an empty object
	OpFinish     Op = "finish"     // no reply: the run ends
)

// A Request is one message from a guest to the host. Op decides which of the
// other fields are read.
type Request struct {
	Op Op `json:"op"`

	Chat // chat and count

	Name string          `json:"name,omitempty"` // tool, save and read
	Args json.RawMessage `json:"args,omitempty"` // tool

	Tasks     []Task     `json:"tasks,omitempty"`     // delegate and spawn
	Resources []Resource `json:"resources,omitempty"` // pin
	Questions []string   `json:"questions,omitempty"` // ask
	Answers   []string   `json:"answers,omitempty"`   // answer

	// Handle names a child, for answer, cancel, read_log, read and save. Zero is the agent itself.
	Handle int `json:"handle,omitempty"`

	Text   string `json:"text,omitempty"`   // log: the step; save: the content
	Status string `json:"status,omitempty"` // log: how the step stands
	Detail string `json:"detail,omitempty"` // log: the step's partial result, or other bulk
	Append bool   `json:"append,omitempty"` // save

	Offset   int64 `json:"offset,omitempty"`    // read: a byte; read_log: an entry
	MaxBytes int64 `json:"max_bytes,omitempty"` // read and read_log

	// Result holds a [Result], for check, checkpoint and finish. It stays raw because
	// a bad result ends the run, where a bad request does not.
	Result json.RawMessage `json:"result,omitempty"`
}

// A Task is a piece of work for a child.
type Task struct {
	// Agent may be empty in a fork, which then runs the parent's own agent.
	Agent string `json:"agent"`
	Brief Brief  `json:"brief"`
	// Fork gives the child the parent's last model call, and needs the grant "Fork".
	Fork bool `json:"fork,omitempty"`
	// Limits are ceilings within the parent's own, not reservations.
	Limits Limits `json:"limits,omitzero"`
	// Allow are grants that the child may use and pass on. There are none by default.
	Allow []string `json:"allow,omitempty"`
	// PassOn are grants that the child may pass on but not use.
	PassOn []string `json:"pass_on,omitempty"`
}

// ParseRequest decodes a guest's request and checks its shape.
func ParseRequest(data []byte) (*Request, error) {
	if !utf8.Valid(data) {
		return nil, errors.New("the request is not valid UTF-8")
	}
	request := new(Request)
	if !readPlain(data, request) {
		*request = Request{}
		if err := decodeBounded(data, request); err != nil {
			return nil, err
		}
	}
	if err := request.validate(); err != nil {
		return nil, fmt.Errorf("op %.40q: %w", request.Op, err)
	}
	return request, nil
}

func decodeBounded(data []byte, request *Request) error {
	if len(data) > maxListItems && countListItems(data) > maxListItems {
		return fmt.Errorf("the request's lists hold more than %d items", maxListItems)
	}
	return Decode(data, request)
}

func (r *Request) validate() error {
	if r.Handle < 0 || r.Offset < 0 || r.MaxBytes < 0 {
		return errors.New("handle, offset or max_bytes is negative")
	}
	switch r.Op {
	case OpBrief, OpBudget, OpWait, OpReadLog, OpCheck, OpCheckpoint, OpFinish:
		return nil
	case OpChat, OpCount:
		return r.Chat.validate()
	case OpTool:
		if len(r.Args) > 0 && r.Args[0] != '{' && string(r.Args) != "null" {
			return errors.New("args is not an object")
		}
		return require(r.Name != "", "name")
	case OpDelegate, OpSpawn:
		for i, task := range r.Tasks {
			if task.Agent == "" && !task.Fork {
				return fmt.Errorf("tasks[%d] names no agent", i)
			}
		}
		return require(len(r.Tasks) > 0, "tasks")
	case OpAnswer, OpCancel:
		return require(r.Handle > 0, "handle")
	case OpPin:
		return require(len(r.Resources) > 0, "resources")
	case OpSave:
		if r.Handle > 0 && (r.Text != "" || r.Append) {
			return errors.New("a child's artifact is taken whole, with no text or append")
		}
		return require(r.Name != "", "name")
	case OpRead:
		return require(r.Name != "", "name")
	case OpAsk:
		return require(len(r.Questions) > 0, "questions")
	case OpLog:
		return require(r.Text != "", "text")
	}
	return errors.New("ABI version 1 has no such request")
}

func require(present bool, field string) error {
	if present {
		return nil
	}
	return errors.New(field + " is empty")
}
