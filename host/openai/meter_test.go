package openai_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/openai"
)

// allowance is the cap of 100 that ask sets, plus the margin.
const allowance = 126

func TestOutputIsCutJustPastTheMargin(t *testing.T) {
	long, usage := strings.Repeat("word ", 1000), &host.TokenUsage{Prompt: 1, Completion: 1000}
	for name, r := range map[string]response{
		"content":   {Content: long, Usage: usage},
		"reasoning": {Reasoning: long, Usage: usage},
		"arguments": {ToolCalls: []abi.ToolCall{{ID: "a", Name: "T", Arguments: long}}, Usage: usage},
		"together":  {Reasoning: long[:500], Content: long[:500], Usage: usage},
	} {
		got := completionOf(t, r, ask("?"))
		words := countWords(got.Reasoning + got.Message.Content)
		for _, call := range got.Message.ToolCalls {
			words += countWords(call.Arguments)
		}
		if words != allowance+1 || got.FinishReason != abi.FinishLength || got.Usage != nil {
			t.Errorf("%s: %d words, finish %q, usage %v", name, words, got.FinishReason, got.Usage)
		}
	}
}

func TestOutputWithinTheMarginIsWhole(t *testing.T) {
	r := response{Content: strings.Repeat("word ", allowance), Usage: &host.TokenUsage{Prompt: 1, Completion: 99}}
	if got := completionOf(t, r, ask("?")); got.Message.Content != r.Content || got.FinishReason != abi.FinishStop || got.Usage == nil {
		t.Errorf("completion = %+v", got)
	}
}

func TestAnEndlessStreamIsClosedAndCountedInLinearWork(t *testing.T) {
	left := make(chan struct{})
	baseURL := serveRaw(t, func(w http.ResponseWriter, _ *http.Request) {
		defer close(left)
		burst := strings.Repeat(events(`{"choices":[{"delta":{"content":"a"}}]}`), 100)
		for open := true; open; {
			open = send(w, burst)
		}
	})
	prompt, counted := ask("?"), 0
	prompt.MaxTokens = 5000
	prompt.Count = func(text string) int64 {
		counted += len(text)
		return int64(len(text) / 4)
	}
	got := mustComplete(t, newModel(t, baseURL, openai.Options{}), prompt)
	<-left
	if size := len(got.Message.Content); got.FinishReason != abi.FinishLength || size < 4*5516 || size > 4*5600 || counted > 3*size {
		t.Errorf("finish %q after %d bytes, with %d bytes counted", got.FinishReason, size, counted)
	}
}

func TestAFinishReasonOnEveryChunkDoesNotLiftTheCap(t *testing.T) {
	body := strings.Repeat(events(`{"choices":[{"delta":{"content":"word "},"finish_reason":"stop"}]}`), 500)
	if got := completionOf(t, response{Body: body}, ask("?")); countWords(got.Message.Content) != allowance+1 {
		t.Errorf("%d words", countWords(got.Message.Content))
	}
}

func TestAnOverrunThatIsAlreadyOverKeepsTheServersCount(t *testing.T) {
	body := `{"choices":[{"message":{"content":"` + strings.Repeat("word ", 500) + `"}}],"usage":{"prompt_tokens":1,"completion_tokens":500}}`
	if got := completionOf(t, response{Body: body}, ask("?")); got.Usage == nil || got.Usage.Completion != 500 {
		t.Errorf("usage = %v", got.Usage)
	}
}

func TestAPromptWithoutACounterIsStillCapped(t *testing.T) {
	prompt := ask("?")
	prompt.Count = nil
	if got := completionOf(t, response{Content: strings.Repeat("word ", 1000)}, prompt); got.FinishReason != abi.FinishLength {
		t.Errorf("finish = %q", got.FinishReason)
	}
}
