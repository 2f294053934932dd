// These entries join the Go template's main agent.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk"
)

func init() {
	sdk.HandleEntry("sum", sum)
	sdk.HandleEntry("crash", crash)
	sdk.HandleEntry("tools", tools)
	sdk.HandleEntry("work", work)
	sdk.HandleEntry("children", children)
	sdk.HandleEntry("parallel", func(run *sdk.Run, _ string) ([]string, error) {
		return ends(run.Parallel(sdk.Options{Limit: 2, FailFast: true}, task("worker", "a"), task("worker", "b"), task("worker", "c"))), nil
	})
	sdk.HandleEntry("chain", func(run *sdk.Run, _ string) ([]string, error) {
		return ends(run.Chain(sdk.Options{}, task("worker", "a"), task("worker", "b"), task("worker", "c"))), nil
	})
}

func sum(_ *sdk.Run, in struct{ Numbers []float64 }) (map[string]any, error) {
	total := 0.0
	for _, number := range in.Numbers {
		total += number
	}
	return map[string]any{"count": len(in.Numbers), "sum": total}, nil
}

func crash(run *sdk.Run, _ string) (string, error) {
	run.Cite("a.md", "words")
	check(run.Checkpoint(abi.Result{Conclusion: "half"}))
	panic("the ferry has sunk")
}

func tools(run *sdk.Run, goal string) (string, error) {
	var config struct{ Model string }
	check(json.Unmarshal(run.Config, &config))
	chat := abi.Chat{
		Messages: []abi.Message{{Role: abi.RoleUser, Content: goal}}, Tools: run.Tools, Model: config.Model,
		MaxTokens: must(run.Budget()).Window, Temperature: new(0.0), ResponseFormat: &abi.ResponseFormat{Type: "text"},
	}
	tokens := must(run.Count(chat))
	for {
		message := must(run.Chat(chat)).Message
		if len(message.ToolCalls) == 0 {
			return fmt.Sprintf("%s (%d)", message.Content, tokens), nil
		}
		chat.Messages = append(chat.Messages, message)
		for _, call := range message.ToolCalls {
			output, err := run.Tool(call.Name, json.RawMessage(call.Arguments))
			if errors.Is(err, abi.Denied) {
				output.Text = err.Error()
			} else {
				run.Cite("a.md", must(output, err).Text)
			}
			chat.Messages = append(chat.Messages, abi.Message{Role: abi.RoleTool, ToolCallID: call.ID, Content: output.Text})
		}
	}
}

func work(run *sdk.Run, _ string) (string, error) {
	answers := must(run.Ask("Which?", "Why?"))
	run.Log(abi.LogEntry{Step: "asked", Status: "done", Detail: answers[1]})
	check(run.Save("notes", answers[0]))
	check(run.Append("notes", answers[1]))
	first := must(run.Read(0, "notes", 0, 8))
	second := must(run.Read(0, "notes", first.Next, 8))
	return must(run.Check(abi.Result{Conclusion: first.Text + second.Text})).Problem, nil
}

func children(run *sdk.Run, _ string) (string, error) {
	reader := run.Agents[0].Name
	first := task(reader, "read")
	first.Brief.Resources = must(run.Pin(abi.Resource{Name: "a.md"}))
	first.Allow, first.PassOn = []string{"Read(a.md)"}, []string{"Grep"}
	first.Limits = abi.Limits{Window: 4000, Depth: abi.None, Timeout: 90 * time.Second}
	reason := must(run.Delegate(first))[0].Failure.Reason
	handles := must(run.Spawn(task(reader, string(reason)), task(reader, "spare")))
	child, result, err := run.Wait()
	check(err)
	check(run.Answer(child, result.Questions[0]+" Any."))
	check(run.Cancel(handles[1]))
	child, result, err = run.Wait()
	check(err)
	check(run.Adopt(child, result.Artifacts[0].Name))
	return must(run.ReadLog(child, 1, 0)).Entries[0].Step, nil
}

func task(agent, goal string) abi.Task { return abi.Task{Agent: agent, Brief: abi.Brief{Goal: goal}} }

func ends(results []abi.Result, err error) (texts []string) {
	for _, result := range must(results, err) {
		if result.Failure != nil {
			result.Conclusion = result.Failure.Error()
		}
		texts = append(texts, result.Conclusion)
	}
	return texts
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
