package sdktest_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk"
	"github.com/airlock/airlock/guests/sdk/sdktest"
)

func run(host *sdktest.Host, agent func(*sdk.Run) (any, error)) abi.Result {
	return sdktest.Run(host, func(run *sdk.Run, _ string) (any, error) { return agent(run) }, abi.Brief{Goal: "go"})
}

func fullHost() *sdktest.Host {
	return &sdktest.Host{
		Model: func(chat abi.Chat) abi.Message {
			return abi.Message{Content: fmt.Sprint(len(chat.Messages), " messages")}
		},
		Budget: abi.Limits{Tokens: 9, Children: abi.None},
		Answer: func(question string) string { return "yes to " + question },
		Tools: map[string]func(json.RawMessage) (abi.ToolReply, error){
			"Echo":   func(args json.RawMessage) (abi.ToolReply, error) { return abi.ToolReply{Text: string(args)}, nil },
			"Broken": func(json.RawMessage) (abi.ToolReply, error) { return abi.ToolReply{}, errors.New("jammed") },
		},
		Agents: map[string]func(abi.Task) abi.Result{
			"child": func(task abi.Task) abi.Result { return abi.Result{Conclusion: "did " + task.Brief.Goal} },
		},
	}
}

func task(agent, goal string) abi.Task { return abi.Task{Agent: agent, Brief: abi.Brief{Goal: goal}} }

func TestEachRequest(t *testing.T) {
	for want, agent := range map[string]func(*sdk.Run) (any, error){
		"2 messages": func(r *sdk.Run) (any, error) { return r.Prompt("be brief", "hello") },
		"1 messages": func(r *sdk.Run) (any, error) { return r.Prompt("", "hello") },
		"Broken Echo child": func(r *sdk.Run) (any, error) {
			return r.Tools[0].Name + " " + r.Tools[1].Name + " " + r.Agents[0].Name, nil
		},
		`{"a":"<b>"}`: func(r *sdk.Run) (any, error) {
			reply, err := r.Tool("Echo", map[string]string{"a": "<b>"})
			return reply.Text, err
		},
		"9 -1 0": func(r *sdk.Run) (any, error) {
			left, err := r.Budget()
			return fmt.Sprint(left.Tokens, left.Children, left.Window), err
		},
		"6": func(r *sdk.Run) (any, error) {
			tokens, err := r.Count(abi.Chat{Messages: []abi.Message{{Role: abi.RoleUser, Content: "12345678"}}})
			return fmt.Sprint(tokens), err
		},
		"[yes to a yes to b]": func(r *sdk.Run) (any, error) {
			answers, err := r.Ask("a", "b")
			return fmt.Sprint(answers), err
		},
		"did b true": func(r *sdk.Run) (any, error) {
			results, err := r.Delegate(task("child", "a"), task("child", "b"))
			return fmt.Sprint(results[1].Conclusion, " ", results[1].OK), err
		},
		"[1 2] 1 did a": func(r *sdk.Run) (any, error) {
			handles, spawnErr := r.Spawn(task("child", "a"), task("child", "b"))
			handle, result, err := r.Wait()
			return fmt.Sprint(handles, " ", handle, " ", result.Conclusion), errors.Join(spawnErr, err)
		},
	} {
		if result := run(fullHost(), agent); !result.OK || result.Conclusion != want {
			t.Errorf("got %q (%v), want %q", result.Conclusion, result.Failure, want)
		}
	}
}

func TestRefusalsReachTheAgent(t *testing.T) {
	result := run(fullHost(), func(r *sdk.Run) (any, error) {
		check := func(code abi.Code, err error) {
			if !errors.Is(err, code) {
				t.Errorf("got %v, want %s", err, code)
			}
		}
		_, err := r.Tool("Missing", nil)
		check(abi.Denied, err)
		_, err = r.Tool("Broken", nil)
		check(abi.ToolFailed, err)
		_, err = r.Tool("Echo", "not an object")
		check(abi.BadRequest, err)
		_, err = r.Chat(abi.Chat{})
		check(abi.BadRequest, err)
		_, err = r.Spawn(task("child", "a"), task("stranger", "b"))
		check(abi.Denied, err)
		_, _, err = r.Wait()
		check(abi.NotFound, err)
		return "survived", nil
	})
	if result.Conclusion != "survived" {
		t.Errorf("got %+v", result)
	}
}

func TestAQuestionWithoutAnAnswerEndsTheRun(t *testing.T) {
	host := &sdktest.Host{}
	result := run(host, func(r *sdk.Run) (any, error) {
		r.Logf("step %d", 1)
		_, err := r.Ask("Which one?")
		t.Error("the agent went on")
		return nil, err
	})
	if result.OK || result.Status != abi.NeedsInput || !slices.Equal(result.Questions, []string{"Which one?"}) {
		t.Errorf("got %+v", result)
	}
	if len(host.Requests) != 3 || host.Requests[1].Text != "step 1" {
		t.Errorf("got the requests %+v, want the brief, the log and the question", host.Requests)
	}
}

func TestTheHostWritesTheFacts(t *testing.T) {
	finish := func(result abi.Result) abi.Result {
		return run(&sdktest.Host{}, func(*sdk.Run) (any, error) { return result, nil })
	}
	forged := finish(abi.Result{
		OK: true, Model: "forged", Usage: abi.Usage{TotalTokens: 1}, Failure: abi.Failf(abi.Cancelled, "forged"),
		Evidence: []abi.Evidence{{Source: "a", Quote: "b", Verified: true}},
	})
	if forged.OK || forged.Model != "" || forged.Usage.TotalTokens != 0 || forged.Evidence[0].Verified || forged.Failure.Reason != abi.AgentFailed {
		t.Errorf("got %+v", forged)
	}
	for _, invalid := range []abi.Result{{Status: abi.NeedsInput}, {Confidence: 2}} {
		if failure := finish(invalid).Failure; failure == nil || failure.Reason != abi.InvalidResult {
			t.Errorf("%+v gave the failure %v", invalid, failure)
		}
	}
}
