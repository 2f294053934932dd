// Package sdktest runs an agent natively against a fake host, for unit tests
// that need no Wasm build, model or files.
//
// The fake checks requests as the real host does, but enforces no budget and
// verifies no evidence.
package sdktest

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk"
)

// A Host is a fake host. The zero value has no model, and denies every tool and agent.
type Host struct {
	// Model answers chat requests. Without one, a chat fails the run as model_error.
	Model func(abi.Chat) abi.Message
	Tools map[string]func(args json.RawMessage) (abi.ToolReply, error)
	// Agents stand in for children, and run as they are spawned. The Content of
	// their artifacts is what the agent reads. One that returns Questions waits,
	// and is called again with the answers added to its brief's facts. The agent
	// named "" is a fork of the agent under test.
	Agents map[string]func(abi.Task) abi.Result
	// Logs are the work logs of children, by the name of their agent.
	Logs map[string][]abi.LogEntry
	// Files holds the text of the files that can be pinned.
	Files map[string]string
	// Artifacts holds the agent's own: any that it is given, and those that it saves.
	Artifacts map[string]string
	// Check judges a result. Without it, every result passes.
	Check func(abi.Result) abi.CheckReply
	// Task and Fork go into the reply to a brief request.
	Task string
	Fork *abi.Chat
	// Answer answers a question. Without it, asking ends the run as needs_input.
	Answer func(question string) string
	// Budget is the reply to a budget request.
	Budget abi.Limits

	// Requests gains every well-formed request that an agent makes.
	Requests []abi.Request
}

// Says returns a model that always gives the same answer.
func Says(text string) func(abi.Chat) abi.Message {
	return func(abi.Chat) abi.Message { return abi.Message{Content: text} }
}

// Run runs an agent to its end.
func Run[In, Out any](host *Host, agent func(*sdk.Run, In) (Out, error), brief abi.Brief) abi.Result {
	s := &session{Host: host, brief: brief}
	done := make(chan struct{})
	// The agent has a goroutine of its own, which the host ends where it would trap.
	go func() {
		defer close(done)
		sdk.Serve(s.send, agent)
	}()
	<-done
	s.result.OK = s.result.Status == abi.Done || s.result.Status == abi.Empty
	for _, name := range slices.Sorted(maps.Keys(host.Artifacts)) {
		text := host.Artifacts[name]
		s.result.Artifacts = append(s.result.Artifacts, abi.Artifact{Name: name, Bytes: int64(len(text)), Content: text})
	}
	return s.result
}
