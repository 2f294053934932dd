//go:build wasip1

package main

import (
	"encoding/json"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk"
	"github.com/airlock/airlock/runtime/internal/benchmark/chat"
)

const childParameters = `{"type":"object","properties":{"input":{"type":"string"}},"required":["input"]}`

// lead offers the model a child as a tool, runs one for each call, and shows the model their results.
func lead(run *sdk.Run, team chat.Team) (out chat.Output, _ error) {
	talk := abi.Chat{
		Messages: []abi.Message{{Role: abi.RoleSystem, Content: team.Lead}, {Role: abi.RoleUser, Content: team.Goal}},
		Tools:    []abi.ToolDef{{Name: "child", Description: team.Child, Parameters: json.RawMessage(childParameters)}},
		// The calls of all children come in one reply.
		MaxTokens: 16_000,
	}
	plan, err := run.Chat(talk)
	if err != nil {
		return out, err
	}
	var tasks []abi.Task
	for _, call := range plan.Message.ToolCalls {
		var arguments struct{ Input string }
		if err := json.Unmarshal([]byte(call.Arguments), &arguments); err != nil {
			return out, err
		}
		tasks = append(tasks, abi.Task{Agent: call.Name, Brief: abi.Brief{Goal: arguments.Input, Common: team.Child}})
	}
	results, err := run.Delegate(tasks...)
	if err != nil {
		return out, err
	}
	talk.Messages = append(talk.Messages, plan.Message)
	for i, result := range results {
		talk.Messages = append(talk.Messages, abi.Message{Role: abi.RoleTool, ToolCallID: plan.Message.ToolCalls[i].ID, Content: result.Conclusion})
	}
	summary, err := run.Chat(talk)
	return chat.Output{Answer: summary.Message.Content}, err
}

func child(run *sdk.Run, goal string) (string, error) { return run.Prompt(run.Brief.Common, goal) }
