package sdktest

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"runtime"
	"slices"

	"github.com/airlock/airlock/abi"
)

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
