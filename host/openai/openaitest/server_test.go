package openaitest_test

import (
	"errors"
	"io"
	"net/http"
	"reflect"
	"testing"

	goopenai "github.com/sashabaranov/go-openai"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/openai/openaitest"
)

// serve returns a stock client, so that the wire format has an outside judge.
func serve(t *testing.T, response openaitest.Response) (*openaitest.Server, *goopenai.Client) {
	server := openaitest.NewServer(t, func(openaitest.Request) openaitest.Response { return response })
	config := goopenai.DefaultConfig("key")
	config.BaseURL = server.URL
	return server, goopenai.NewClientWithConfig(config)
}

func TestRequestsAreDecodedAndAnswered(t *testing.T) {
	server, client := serve(t, openaitest.Response{
		ToolCalls: []abi.ToolCall{{ID: "b", Name: "Read", Arguments: `{"n": 2}`}},
		Usage:     &host.TokenUsage{Prompt: 7, Completion: 3},
	})
	reply, err := client.CreateChatCompletion(t.Context(), goopenai.ChatCompletionRequest{
		Model: "m", MaxCompletionTokens: 9,
		Messages: []goopenai.ChatCompletionMessage{
			{Role: "assistant", ToolCalls: []goopenai.ToolCall{{ID: "a", Function: goopenai.FunctionCall{Name: "Read", Arguments: "{}"}}}},
			{Role: "tool", ToolCallID: "a", Content: "text"},
		},
		Tools: []goopenai.Tool{{Function: &goopenai.FunctionDefinition{Name: "Read", Parameters: struct{}{}}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	choice := reply.Choices[0]
	if choice.FinishReason != "tool_calls" || choice.Message.ToolCalls[0].Function.Arguments != `{"n": 2}` || reply.Usage.TotalTokens != 10 {
		t.Errorf("reply = %+v", reply)
	}
	want := abi.Chat{
		Model: "m", MaxTokens: 9,
		Messages: []abi.Message{
			{Role: "assistant", ToolCalls: []abi.ToolCall{{ID: "a", Name: "Read", Arguments: "{}"}}},
			{Role: "tool", ToolCallID: "a", Content: "text"},
		},
		Tools: []abi.ToolDef{{Name: "Read", Parameters: []byte("{}")}},
	}
	if got := server.Requests()[0]; !reflect.DeepEqual(got.Chat, want) || got.Header.Get("Authorization") != "Bearer key" {
		t.Errorf("request = %+v", got)
	}
}

func TestOnlyAWholeStreamHasAnEnding(t *testing.T) {
	for _, cut := range []bool{false, true} {
		_, client := serve(t, openaitest.Response{Content: "one two", Usage: &host.TokenUsage{Prompt: 1}, Cut: cut})
		stream, err := client.CreateChatCompletionStream(t.Context(),
			goopenai.ChatCompletionRequest{StreamOptions: &goopenai.StreamOptions{IncludeUsage: true}})
		if err != nil {
			t.Fatal(err)
		}
		var content string
		var finished, counted bool
		chunk, err := stream.Recv()
		for ; err == nil; chunk, err = stream.Recv() {
			counted = counted || chunk.Usage != nil
			for _, choice := range chunk.Choices {
				content += choice.Delta.Content
				finished = finished || choice.FinishReason == "stop"
			}
		}
		if !errors.Is(err, io.EOF) || stream.Close() != nil || content != "one two" || finished == cut || counted == cut {
			t.Errorf("cut %v: content %q, finished %v, counted %v, error %v", cut, content, finished, counted, err)
		}
	}
}

func TestStatusMakesAnError(t *testing.T) {
	_, client := serve(t, openaitest.Response{Status: http.StatusTooManyRequests, Content: "slow down"})
	_, err := client.CreateChatCompletion(t.Context(), goopenai.ChatCompletionRequest{})
	if refusal, ok := errors.AsType[*goopenai.APIError](err); !ok || refusal.HTTPStatusCode != 429 || refusal.Message != "slow down" {
		t.Errorf("error = %v", err)
	}
}
