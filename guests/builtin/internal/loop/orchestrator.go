package loop

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/internal/loopconfig"
	"github.com/airlock/airlock/guests/sdk"
)

// Orchestrator is the name of the built-in agent that leads others.
const Orchestrator = "orchestrator"

const orchestratorInstructions = `You lead a team of expert agents. You plan, brief, judge and give the final answer. They do the long work, so that it stays out of your context.

- Delegate only when that helps: the work needs much reading or many steps, needs tools that you lack, or splits into parts that can run side by side. Do the rest yourself.
- Choose each expert by its description. Give it one clear goal, and give every sibling the same facts on which their results must agree, such as units, dates and definitions.
- Judge what comes back. Verified evidence counts for more than a bare claim. Compare the experts' assumptions and conclusions before you merge them, and never average a conflict away: settle it, or report it.
- When a step fails, read why. Try again if the cause may pass. Make the task smaller, or choose another expert, if it was too large or a poor fit. Otherwise report the failure. Never make up what a failed step should have found.
- When an expert asks, answer from what you know. If you do not know, ask in turn.
- Read an artifact or a work log only when a result leaves you in doubt.
- Write the final answer yourself, in the language of the request.`

// Orchestrate runs the orchestrator. With the input {"conversation": true} it
// answers one message after another.
func Orchestrate(run *sdk.Run, _ any) (abi.Result, error) {
	l := &loop{run: run, config: loopconfig.Config{Instructions: orchestratorInstructions}, orchestrates: true}
	// Any other input is the model's to read.
	var input map[string]json.RawMessage
	if json.Unmarshal(run.Brief.Input, &input) == nil && input["conversation"] != nil {
		if json.Unmarshal(input["conversation"], &l.converses) != nil {
			return abi.Result{}, fmt.Errorf("the input's conversation is %.40s, and not true or false", input["conversation"])
		}
		delete(input, "conversation")
		if run.Brief.Input = nil; len(input) > 0 {
			run.Brief.Input, _ = abi.Encode(input)
		}
	}
	if l.converses && run.Brief.Goal == "" && run.Brief.Input == nil {
		var err error
		if run.Brief.Goal, err = l.nextMessage(); run.Brief.Goal == "" {
			return abi.Result{Status: abi.Empty, Conclusion: "Nothing was asked."}, err
		}
	}
	if err := l.open(); err != nil {
		return abi.Result{}, err
	}
	if l.converses {
		return l.converse()
	}
	return l.work()
}

func (l *loop) converse() (abi.Result, error) {
	for {
		result, err := l.work()
		// One message that the model could not answer is no reason to lose the conversation.
		if err != nil {
			result = l.partial()
			result.Conclusion = fmt.Sprintf("There is no answer: %v.", err)
			result.Status, result.Failure = abi.Failed, abi.Failf(abi.AgentFailed, "%v", err)
		}
		if l.spent {
			return result, nil
		}
		if err := cmp.Or(l.team.dismiss(), l.run.Checkpoint(result)); err != nil {
			return abi.Result{}, err
		}
		message, err := l.nextMessage()
		if message == "" {
			return result, err
		}
		if result.Handoff != nil {
			l.sheet = *result.Handoff
		}
		l.job = job{goal: message}
		l.history.hear(message)
		// Or else a failure would show the last answer as if it were to this message.
		if err := l.run.Checkpoint(l.partial()); err != nil {
			return abi.Result{}, err
		}
	}
}

func (l *loop) nextMessage() (message string, err error) {
	var answers []string
	l.aside(func() { answers, err = l.run.Ask(abi.NextMessage) })
	return strings.TrimSpace(strings.Join(answers, "\n")), err
}
