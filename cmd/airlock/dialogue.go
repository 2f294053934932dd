package main

import (
	"context"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/runtime"
)

// approver returns nil when nobody is there, and the runtime then refuses.
func (s *session) approver() func(context.Context, runtime.Approval) bool {
	if s.user == nil {
		if len(s.grants.ask)+len(s.found.Policy.Ask) > 0 {
			display.Notice(s.stderr, "there is no terminal to ask on, so whatever needs approval is refused.")
		}
		return nil
	}
	return func(ctx context.Context, approval runtime.Approval) (approved bool) {
		// A file can call itself anything.
		if s.found.Path != "" {
			approval.Agent += " (run from " + s.found.Path + ")"
		}
		s.user.alone(ctx, s.progress, func() {
			answer := strings.ToLower(s.user.read(ctx, func() { display.Approval(s.stderr, approval) }))
			approved = answer == "y" || answer == "yes"
		})
		return approved
	}
}

// interactive is false for a script, which has to get exit code 3 and not a prompt.
func (s *session) interactive() bool {
	return s.user != nil && isTerminal(s.stdin) && isTerminal(s.stdout) && !s.output.json && !s.output.markdown
}

// answer puts the root's questions to the user. With no answers, the run ends as needs_input.
func (s *session) answer(ctx context.Context, asking abi.Result) (answers []string, _ error) {
	if given := s.answers; given != nil && slices.Equal(asking.Questions, s.openQuestions) {
		s.answers = nil
		return given, nil
	}
	if !s.interactive() {
		return nil, nil
	}
	s.user.alone(ctx, s.progress, func() {
		if slices.Equal(asking.Questions, []string{abi.NextMessage}) {
			answers = s.nextMessage(ctx, asking)
			return
		}
		for _, question := range asking.Questions {
			answer := s.user.read(ctx, func() { display.Question(s.stderr, asking.Agent, question) })
			if answers = append(answers, answer); answer == "" {
				answers = nil
				return
			}
		}
	})
	return answers, nil
}

func (s *session) nextMessage(ctx context.Context, turn abi.Result) []string {
	turn.Questions = nil
	_ = display.Result(s.stdout, display.Outcome{Result: turn})
	message := s.readMessage(ctx)
	s.toldResult = message == ""
	return []string{message}
}

func (s *session) readMessage(ctx context.Context) string {
	return s.user.read(ctx, func() { _, _ = io.WriteString(s.stderr, "\n> ") })
}

// openConversation reads the first message, for an orchestrator that was given no goal.
func (s *session) openConversation(ctx context.Context, brief *abi.Brief) {
	if brief.Goal != "" || len(brief.Input) > 0 || !s.isOrchestrator() || !s.interactive() {
		return
	}
	s.user.alone(ctx, s.progress, func() {
		display.Notice(s.stderr, "say what you need. An empty line ends the conversation.")
		brief.Goal = s.readMessage(ctx)
	})
	if brief.Goal != "" {
		brief.Input = json.RawMessage(`{"conversation":true}`)
	}
}
