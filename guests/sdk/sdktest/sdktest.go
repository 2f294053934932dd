// Package sdktest runs an agent natively against a fake host, for unit tests
// that need no Wasm build, model or files.
//
// The fake checks requests as the real host does, but enforces no budget and
// verifies no evidence.
package sdktest

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"runtime"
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

type session struct {
	*Host
	brief    abi.Brief
	result   abi.Result
	children []*child
	finished []abi.WaitReply
}

func (s *session) send(encoded []byte) []byte {
	var reply abi.Reply[any]
	if request, err := abi.ParseRequest(encoded); err != nil {
		reply.Error = abi.Errorf(abi.BadRequest, "%v", err)
	} else if value, err := s.answer(request); err != nil {
		coded, _ := errors.AsType[*abi.Error](err)
		reply.Error = cmp.Or(coded, abi.Errorf(abi.ToolFailed, "%v", err))
	} else {
		reply.OK = &value
	}
	encoded, err := json.Marshal(reply)
	if err != nil {
		s.end(abi.Failed, abi.Failf(abi.Trapped, "the fake's reply is not JSON: %v", err))
	}
	return encoded
}

func (s *session) end(status abi.Status, failure *abi.Failure) {
	s.result.Status, s.result.Failure = status, failure
	runtime.Goexit()
}

func (s *session) answer(request *abi.Request) (any, error) {
	s.Requests = append(s.Requests, *request)
	switch request.Op {
	case abi.OpBrief:
		return s.briefReply(), nil
	case abi.OpChat:
		return s.chat(request.Chat), nil
	case abi.OpCount:
		return abi.CountReply{Tokens: roughTokens(request.Chat)}, nil
	case abi.OpBudget:
		return s.Budget, nil
	case abi.OpTool:
		if tool := s.Tools[request.Name]; tool != nil {
			return tool(request.Args)
		}
		return nil, abi.Errorf(abi.Denied, "this agent holds no grant for the tool %q", request.Name)
	case abi.OpDelegate, abi.OpSpawn:
		return s.delegate(request)
	case abi.OpWait:
		return s.wait()
	case abi.OpAnswer, abi.OpCancel:
		return struct{}{}, s.steer(request)
	case abi.OpPin:
		return s.pin(request.Resources)
	case abi.OpSave:
		return s.save(request)
	case abi.OpRead:
		return s.read(request)
	case abi.OpReadLog:
		return s.readLog(request)
	case abi.OpCheck:
		return s.check(request.Result), nil
	case abi.OpAsk:
		return s.ask(request.Questions), nil
	case abi.OpCheckpoint, abi.OpFinish:
		s.accept(request)
	}
	return struct{}{}, nil
}

func (s *session) briefReply() abi.BriefReply {
	reply := abi.BriefReply{Brief: s.brief, Task: s.Task, Fork: s.Fork, MayFork: s.Agents[""] != nil}
	for _, name := range slices.Sorted(maps.Keys(s.Tools)) {
		reply.Tools = append(reply.Tools, abi.ToolDef{Name: name})
	}
	for _, name := range slices.Sorted(maps.Keys(s.Agents)) {
		if name != "" {
			reply.Agents = append(reply.Agents, abi.AgentDef{Name: name})
		}
	}
	return reply
}

func (s *session) chat(chat abi.Chat) abi.ChatReply {
	if s.Model == nil {
		s.end(abi.Failed, abi.Failf(abi.ModelError, "the fake host has no Model"))
	}
	reply := abi.ChatReply{Message: s.Model(chat), FinishReason: abi.FinishStop, Model: "fake", PromptTokens: roughTokens(chat)}
	if reply.Message.Role = abi.RoleAssistant; len(reply.Message.ToolCalls) > 0 {
		reply.FinishReason = abi.FinishToolCalls
	}
	return reply
}

// roughTokens takes four bytes for a token.
func roughTokens(chat abi.Chat) (tokens int64) {
	for _, message := range chat.Messages {
		tokens += int64(len(message.Content))/4 + 4
	}
	return tokens
}

func (s *session) ask(questions []string) (answers []string) {
	if s.Answer == nil {
		s.result.Questions = questions
		s.end(abi.NeedsInput, nil)
	}
	for _, question := range questions {
		answers = append(answers, s.Answer(question))
	}
	return answers
}

func (s *session) check(encoded []byte) (verdict abi.CheckReply) {
	var given abi.Result
	if err := abi.Decode(encoded, &given); err != nil {
		verdict.Problem = err.Error()
	} else if s.Check != nil {
		verdict = s.Check(given)
	}
	return verdict
}

// accept takes only the fields that are the guest's to give.
func (s *session) accept(request *abi.Request) {
	var given abi.Result
	switch err := abi.Decode(request.Result, &given); {
	case err != nil:
		s.end(abi.Failed, abi.Failf(abi.InvalidResult, "the result: %v", err))
	case !slices.Contains([]abi.Status{"", abi.Done, abi.Empty, abi.Failed}, given.Status):
		s.end(abi.Failed, abi.Failf(abi.InvalidResult, "the status %q is not done, empty or failed", given.Status))
	case given.Confidence < 0 || given.Confidence > 1:
		s.end(abi.Failed, abi.Failf(abi.InvalidResult, "the confidence %v is not between 0 and 1", given.Confidence))
	}
	given.RunID, given.Agent, given.Model, given.Handle, given.Artifacts = "", "", "", 0, nil
	for i := range given.Evidence {
		given.Evidence[i].Verified = false
	}
	s.result = given
	switch status := statusOf(given); {
	case request.Op != abi.OpFinish:
	case status == abi.Failed:
		s.end(status, abi.Failf(abi.AgentFailed, "%s", cmp.Or(given.Failure, &abi.Failure{Message: "the agent gave no cause"}).Message))
	default:
		s.end(status, nil)
	}
}

func statusOf(result abi.Result) abi.Status {
	if result.Failure != nil {
		return abi.Failed
	}
	return cmp.Or(result.Status, abi.Done)
}
