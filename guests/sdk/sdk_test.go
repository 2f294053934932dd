package sdk_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk"
	"github.com/airlock/airlock/guests/sdk/sdktest"
)

type point struct{ X, Y int }

func (p point) String() string { return fmt.Sprintf("(%d, %d)", p.X, p.Y) }

func echo[T any](_ *sdk.Run, in T) (T, error) { return in, nil }

func returning(out any, err error) abi.Result {
	return sdktest.Run(&sdktest.Host{}, func(*sdk.Run, string) (any, error) { return out, err }, abi.Brief{Goal: "go"})
}

func wantFailure(t *testing.T, result abi.Result, words string) {
	t.Helper()
	if result.OK || result.Failure == nil || result.Failure.Reason != abi.AgentFailed || !strings.Contains(result.Failure.Message, words) {
		t.Errorf("got %s with failure %v, want agent_failed with %q", result.Status, result.Failure, words)
	}
}

func TestInput(t *testing.T) {
	host := &sdktest.Host{}
	given := func(input string) abi.Brief { return abi.Brief{Goal: "the goal", Input: json.RawMessage(input)} }
	for want, result := range map[string]abi.Result{
		"the goal":  sdktest.Run(host, echo[string], given("")),
		"the input": sdktest.Run(host, echo[string], given(`"the input"`)),
		"(1, 2)":    sdktest.Run(host, echo[point], given(`{"x":1,"y":2}`)),
		"(0, 0)":    sdktest.Run(host, echo[point], given("")),
	} {
		if !result.OK || result.Conclusion != want {
			t.Errorf("got %q (%v), want %q", result.Conclusion, result.Failure, want)
		}
	}
	wantFailure(t, sdktest.Run(host, echo[point], given(`{"z":1}`)), `unknown field "z"`)
	wantFailure(t, sdktest.Run(host, echo[point], given(`{"X":"one"}`)), "X must be a whole number")
}

func TestOutput(t *testing.T) {
	for name, c := range map[string]struct {
		out                any
		err                error
		status             abi.Status
		conclusion, output string
	}{
		"string":        {out: "text", status: abi.Done, conclusion: "text"},
		"value":         {out: []string{"a<b"}, status: abi.Done, output: `["a<b"]`},
		"stringer":      {out: point{1, 2}, status: abi.Done, conclusion: "(1, 2)", output: `{"X":1,"Y":2}`},
		"result":        {out: abi.Result{Status: abi.Empty, Conclusion: "no"}, status: abi.Empty, conclusion: "no"},
		"nil result":    {out: (*abi.Result)(nil), status: abi.Done},
		"nil":           {out: nil, status: abi.Done, output: "null"},
		"empty list":    {out: []int{}, status: abi.Done, output: "[]"},
		"nothing found": {err: fmt.Errorf("in a.md, %w", sdk.ErrNothingFound), status: abi.Empty, conclusion: "in a.md, nothing was found"},
	} {
		got := returning(c.out, c.err)
		if !got.OK || got.Status != c.status || got.Conclusion != c.conclusion || string(got.Output) != c.output {
			t.Errorf("%s: got %s, %q and %s (%v)", name, got.Status, got.Conclusion, got.Output, got.Failure)
		}
	}
}

func TestFailures(t *testing.T) {
	wantFailure(t, returning("ignored", errors.New("no luck")), "no luck")
	wantFailure(t, returning(math.NaN(), nil), "encode the result: json: unsupported value: NaN")
	wantFailure(t, returning(abi.Result{Output: json.RawMessage("{")}, nil), "encode the result")
	wantFailure(t, returning((*point)(nil), nil), "panic: ")
}

func TestCheckpointOutlivesAnyFailure(t *testing.T) {
	for name, fail := range map[string]func(*sdk.Run) (string, error){
		"error":   func(*sdk.Run) (string, error) { return "", errors.New("no luck") },
		"panic":   func(*sdk.Run) (string, error) { panic("no luck") },
		"overrun": func(run *sdk.Run) (string, error) { return run.Prompt("", "there is no model") },
	} {
		result := sdktest.Run(&sdktest.Host{}, func(run *sdk.Run, _ string) (string, error) {
			run.Cite("a.md", "so far")
			if err := run.Checkpoint(abi.Result{Conclusion: "half"}); err != nil {
				return "", err
			}
			return fail(run)
		}, abi.Brief{Goal: "go"})
		if result.Status != abi.Failed || result.Conclusion != "half" || len(result.Evidence) != 1 {
			t.Errorf("%s: got %+v, want a failure that keeps the checkpoint and one quotation", name, result)
		}
	}
}

func TestAnEntryIsHandledOnce(t *testing.T) {
	defer func() {
		if cause := fmt.Sprint(recover()); !strings.Contains(cause, `"twice" is handled twice`) {
			t.Errorf("got the panic %s", cause)
		}
	}()
	sdk.HandleEntry("twice", echo[string])
	sdk.HandleEntry("twice", echo[string])
}

func TestRepliesOfAnotherHost(t *testing.T) {
	for reply, want := range map[string]string{
		`{"ok":{"message":{"content":"whole"},"finish_reason":"stop","added_later":1}}`: `"conclusion":"whole"`,
		`{"ok":{"message":{"content":"ha"},"finish_reason":"length"}}`:                  "answer is not whole",
		`{"error":{"code":"added_later","message":"no"}}`:                               "added_later: no",
		`{}`:     "reply is empty",
		`{"ok":`: "decode the reply to chat",
	} {
		var last string
		sdk.Serve(func(request []byte) []byte {
			if last = string(request); strings.Contains(last, `"op":"chat"`) {
				return []byte(reply)
			}
			return []byte(`{"ok":{}}`)
		}, func(run *sdk.Run, _ string) (string, error) { return run.Prompt("", "hello") })
		if !strings.Contains(last, `"op":"finish"`) || !strings.Contains(last, want) {
			t.Errorf("after %s the agent ended with %s, want %s", reply, last, want)
		}
	}
}

func TestEveryFieldThatIsTheGuestsReachesTheHost(t *testing.T) {
	given := abi.Result{
		Status: abi.Failed, Conclusion: "a", Output: json.RawMessage(`{"b":1}`), Confidence: 0.5,
		Evidence: []abi.Evidence{{Source: "c", Quote: "d"}}, Assumptions: []string{"e"}, Uncertainties: []string{"f"},
		Questions: []string{"g"}, Truncated: true, Handoff: &abi.Handoff{Goal: "h"}, Failure: abi.Failf(abi.AgentFailed, "i"),
	}
	var sent abi.Result
	sdk.Serve(func(encoded []byte) []byte {
		request, err := abi.ParseRequest(encoded)
		if err == nil && request.Op == abi.OpFinish {
			err = abi.Decode(request.Result, &sent)
		}
		if err != nil {
			t.Error(err)
		}
		return []byte(`{"ok":{}}`)
	}, func(*sdk.Run, string) (abi.Result, error) { return given, nil })
	if !reflect.DeepEqual(sent, given) {
		t.Errorf("the host got\n%+v, want\n%+v", sent, given)
	}
}
