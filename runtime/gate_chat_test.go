package runtime_test

import (
	"bytes"
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/openai/openaitest"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime"
)

func TestChat(t *testing.T) {
	var responses []openaitest.Response
	var requests []openaitest.Request
	var arrivals []time.Time
	respond := func(request openaitest.Request) openaitest.Response {
		requests, arrivals = append(requests, request), append(arrivals, time.Now())
		return responses[min(len(requests), len(responses))-1]
	}
	expect := func(these ...openaitest.Response) { responses, requests, arrivals = these, nil, nil }
	model, _ := serve(t, "gpt-4", respond)
	small, _ := serve(t, "gpt-3.5-turbo", respond)
	r := newRig(t, runtime.Options{
		Model: model, Aliases: map[string]host.Model{"small": small},
		Prices: ledger.Prices{"gpt-4": {Input: 2, Output: 10, CachedInput: 1}, "gpt-3.5-turbo": {}},
	})
	hello := openaitest.Response{Content: "Hello", Usage: &host.TokenUsage{Prompt: 9, Completion: 3, Cached: 4}}

	t.Run("a call is answered and billed", func(t *testing.T) {
		expect(hello)
		result := r.run(allow(), chat("Hi there"))
		if got := reply[abi.ChatReply](t, result, 0); got.Message.Content != "Hello" || got.FinishReason != abi.FinishStop || requests[0].MaxTokens != 4096 {
			t.Errorf("got %+v under a cap of %d", got, requests[0].MaxTokens)
		}
		u := result.Usage
		if u.TotalTokens != 12 || u.CachedTokens != 4 || u.PeakWindow != 12 || u.ModelCalls != 1 || math.Abs(u.CostUSD-44e-6) > 1e-12 || result.Model != "gpt-4" {
			t.Errorf("the bill of %s is %+v", result.Model, u)
		}
	})
	t.Run("the cap is lowered to what the window leaves", func(t *testing.T) {
		expect(hello)
		count := chat("Hi there")
		count.Op = abi.OpCount
		prompt := reply[abi.CountReply](t, r.run(within(abi.Limits{Window: 100}), count, chat("Hi there")), 0).Tokens
		if len(requests) != 1 || requests[0].MaxTokens != 100-prompt {
			t.Errorf("a prompt of %d got a cap of %d", prompt, requests[0].MaxTokens)
		}
	})
	t.Run("a call that does not fit is never sent", func(t *testing.T) {
		expect(hello)
		long := chat(strings.Repeat("word ", 3400))
		result := r.run(within(abi.Limits{Window: 1200}), long)
		if wantFailure(t, result, abi.WindowExceeded, "window", "1200"); result.Failure.Limit != 1200 || result.Failure.Requested < 3400 {
			t.Errorf("the failure is %+v", *result.Failure)
		}
		wantFailure(t, r.run(within(abi.Limits{Tokens: 3000}), long), abi.TokensExceeded, "tokens", "3000")
		wantFailure(t, r.run(within(abi.Limits{Cost: 0.001}), long), abi.CostExceeded, "cost", "0.001")
		if wantFailure(t, r.run(within(abi.Limits{ModelCalls: abi.None}), chat("Hi")), abi.CallsExceeded, "model-calls", ""); len(requests) > 0 {
			t.Errorf("the server saw %d requests", len(requests))
		}
	})
	t.Run("only the operator's cost limit replaces the token limit", func(t *testing.T) {
		thrifty := r.puppet
		thrifty.Manifest.Limits.Cost = 1e6
		operator := reply[abi.Limits](t, r.run(within(abi.Limits{Cost: 1}), `{"op":"budget"}`), 0)
		manifest := reply[abi.Limits](t, r.runAgent(t.Context(), thrifty, allow(), `{"op":"budget"}`), 0)
		if operator.Tokens != 0 || operator.Cost != 1 || manifest.Tokens != runtime.Defaults().Limits.Tokens {
			t.Errorf("the budgets are %+v and %+v", operator, manifest)
		}
	})
	t.Run("a guest picks only among the operator's aliases", func(t *testing.T) {
		expect(hello)
		known, unknown := chat("Hi"), chat("Hi")
		known.Model, unknown.Model = "small", "gpt-9-ultra"
		if r.run(allow(), known, unknown); requests[0].Model != "gpt-3.5-turbo" || requests[1].Model != "gpt-4" {
			t.Errorf("the server was asked for %q and %q", requests[0].Model, requests[1].Model)
		}
	})
	t.Run("a retry waits as long as the server asks", func(t *testing.T) {
		expect(openaitest.Response{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"1"}}}, hello)
		result := r.run(within(abi.Limits{ModelCalls: 1}), chat("Hi"))
		if !result.OK || arrivals[1].Sub(arrivals[0]) < time.Second || result.Usage.TotalTokens != 12 {
			t.Errorf("it tried again after %v, and ended with %v and %+v", arrivals[1].Sub(arrivals[0]), result.Failure, result.Usage)
		}
		expect(openaitest.Response{Status: http.StatusServiceUnavailable, Header: http.Header{"Retry-After": {"86400"}}})
		wantFailure(t, r.run(allow(), chat("Hi")), abi.ModelError, "", "would come after the timeout")
	})
	t.Run("a server's refusal names its cause, and never the key", func(t *testing.T) {
		expect(openaitest.Response{Status: http.StatusUnauthorized, Body: `{"error":{"message":"bad key ` + testKey + `"}}`})
		result := r.run(allow(), chat("Hi"))
		if wantFailure(t, result, abi.ModelError, "api-key", "bad key"); strings.Contains(result.Failure.Message, testKey) || len(requests) != 1 {
			t.Errorf("after %d requests: %v", len(requests), result.Failure)
		}
		expect(openaitest.Response{Status: http.StatusBadRequest, Body: `{"error":{"code":"context_length_exceeded","message":"too long"}}`})
		wantFailure(t, r.run(allow(), chat("Hi")), abi.WindowExceeded, "window", "too long")
	})
	t.Run("a server's echo goes back to it, and not to the guest", func(t *testing.T) {
		calls := []abi.ToolCall{{ID: "call_1", Name: "look", Arguments: "{}"}}
		expect(openaitest.Response{Reasoning: "private thoughts", ToolCalls: calls}, hello)
		again := chat("Hi")
		again.Messages = append(again.Messages,
			abi.Message{Role: abi.RoleAssistant, ToolCalls: calls}, abi.Message{Role: abi.RoleTool, ToolCallID: "call_1"})
		result := r.run(allow(), chat("Hi"), again, again)
		for _, request := range requests[1:] {
			if bytes.Contains(result.Output, []byte("private")) || !bytes.Contains(request.Body, []byte("private thoughts")) {
				t.Errorf("the guest saw %s, and the server %s", result.Output, request.Body)
			}
		}
	})
	t.Run("a dead server", func(t *testing.T) {
		// A new client, since a request on a connection that was left open may have arrived, and is charged.
		dead, server := serve(t, "gpt-4", respond)
		server.Close()
		result := newRig(t, runtime.Options{Model: dead}).run(allow(), chat("Hi"))
		if wantFailure(t, result, abi.ModelError, "base-url", "tried 5 times"); result.Usage.TotalTokens != 0 {
			t.Errorf("it was billed %d tokens", result.Usage.TotalTokens)
		}
	})
}
