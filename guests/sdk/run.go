package sdk

import (
	"fmt"
	"slices"

	"github.com/airlock/airlock/abi"
)

// A Run is an agent's line to the host. Its fields are the brief, and the tools
// and agents that the run holds.
//
// Its methods return an [*abi.Error] for a refusal that the agent can handle.
// On an overrun they do not return: the host ends the run.
type Run struct {
	abi.BriefReply
	send     func([]byte) []byte
	evidence []abi.Evidence
	partial  content
	// planned holds the handles that belong to plans, and arrived the results
	// that came while others were being waited for.
	planned map[int]bool
	arrived []abi.WaitReply
}

// Prompt asks the model one question under instructions, and returns its text.
// It is an error if the answer was cut: [Run.Chat] gives what there is of one.
func (r *Run) Prompt(instructions, text string) (string, error) {
	var chat abi.Chat
	if instructions != "" {
		chat.Messages = append(chat.Messages, abi.Message{Role: abi.RoleSystem, Content: instructions})
	}
	chat.Messages = append(chat.Messages, abi.Message{Role: abi.RoleUser, Content: text})
	reply, err := r.Chat(chat)
	if err == nil && reply.FinishReason != abi.FinishStop {
		err = fmt.Errorf("the model's answer is not whole: it ended with %q after %d tokens", reply.FinishReason, reply.CompletionTokens)
	}
	return reply.Message.Content, err
}

// Chat makes one metered model call.
func (r *Run) Chat(chat abi.Chat) (abi.ChatReply, error) {
	return request[abi.ChatReply](r, abi.Request{Op: abi.OpChat, Chat: chat})
}

// Count returns the tokens that chat's prompt would take of the window and the budget.
func (r *Run) Count(chat abi.Chat) (int64, error) {
	reply, err := request[abi.CountReply](r, abi.Request{Op: abi.OpCount, Chat: chat})
	return reply.Tokens, err
}

// Budget returns what is left of each limit. A field that is [abi.None] has
// run out, and one that is zero has no limit.
func (r *Run) Budget() (abi.Limits, error) {
	return request[abi.Limits](r, abi.Request{Op: abi.OpBudget})
}

// Tool calls a granted tool with args, which must encode as a JSON object.
func (r *Run) Tool(name string, args any) (abi.ToolReply, error) {
	encoded, err := abi.Encode(args)
	if err != nil {
		return abi.ToolReply{}, fmt.Errorf("encode the arguments of %s: %w", name, err)
	}
	return request[abi.ToolReply](r, abi.Request{Op: abi.OpTool, Name: name, Args: encoded})
}

// Ask waits for an answer to each question, from the agent's parent or, at the
// root, from the user. Whoever answers also sees the last checkpoint. If nobody
// does, the run ends as needs_input.
func (r *Run) Ask(questions ...string) (answers []string, err error) {
	return request[[]string](r, abi.Request{Op: abi.OpAsk, Questions: questions})
}

// Cite adds a quotation to the result's evidence. The host marks it verified if
// it occurs in source as this agent or a descendant read it.
func (r *Run) Cite(source, quote string) {
	r.evidence = append(r.evidence, abi.Evidence{Source: source, Quote: quote})
}

// Check returns why the host would refuse a result, such as output that does
// not fit its schema, and whether it would flag it.
func (r *Run) Check(result abi.Result) (abi.CheckReply, error) {
	return present[abi.CheckReply](r, abi.OpCheck, contentOf(result))
}

// Checkpoint sets the partial result to return if the run later fails, whether
// by an overrun, an error or a panic.
func (r *Run) Checkpoint(result abi.Result) error {
	partial := contentOf(result)
	err := r.submit(abi.OpCheckpoint, partial)
	if err == nil {
		r.partial = partial
	}
	return err
}

func (r *Run) submit(op abi.Op, result content) error {
	result.Evidence = slices.Concat(result.Evidence, r.evidence)
	_, err := present[struct{}](r, op, result)
	return err
}
