package offline

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

const ferry = "The ferry leaves at nine. Tickets cost four euros.\n\nDogs travel free."

func countWords(text string) int64 { return int64(len(strings.Fields(text))) }

func user(text string) abi.Message { return abi.Message{Role: abi.RoleUser, Content: text} }

func promptOf(maxTokens int64, messages ...abi.Message) host.Prompt {
	return host.Prompt{Chat: abi.Chat{Messages: messages, MaxTokens: maxTokens}, Count: countWords}
}

func ask(t testing.TB, messages ...abi.Message) string {
	t.Helper()
	c, err := New().Complete(t.Context(), promptOf(1<<40, messages...))
	if err != nil || c.FinishReason != abi.FinishStop || c.Message.Role != abi.RoleAssistant || c.Usage != nil {
		t.Fatalf("got %+v, %v", c, err)
	}
	return c.Message.Content
}

func TestPromptForms(t *testing.T) {
	system := abi.Message{Role: abi.RoleSystem, Content: "Tickets cost what the ferry says."}
	assistant := abi.Message{Role: abi.RoleAssistant, Content: "Dogs travel in crates."}
	tool := abi.Message{Role: abi.RoleTool, Content: ferry, ToolCallID: "1"}
	for _, test := range []struct {
		name     string
		messages []abi.Message
		want     string
	}{
		{"numbered", []abi.Message{system, user(ferry + "\n\nQuestions:\n3. What do tickets cost?\n4. Who dug the mine?\n7. Can dogs travel?\n")},
			"3. Tickets cost four euros.\n7. Dogs travel free."},
		{"nothing relevant", []abi.Message{user(ferry + "\n\nQuestions:\n1. Who dug the mine?\n2. Why?")}, "NONE"},
		{"no text", []abi.Message{system, user("Questions:\n1. What do tickets cost?")}, "NONE"},
		{"block in the text", []abi.Message{user(ferry + "\n\nQuestions:\n1. Can dogs travel?\n\nQuestions:\n1. What do tickets cost?")},
			"1. Tickets cost four euros."},
		{"block before a lone question", []abi.Message{user(ferry + "\n\nQuestions:\n1. Can dogs travel?\n\nQuestion: ticket cost")},
			"Tickets cost four euros."},
		{"question first", []abi.Message{user("When does the ferry leave? " + ferry)}, "The ferry leaves at nine."},
		{"question in an earlier message", []abi.Message{user("Can dogs travel?"), user(ferry)}, "Dogs travel free."},
		{"last line", []abi.Message{user(ferry + "\nticket cost")}, "Tickets cost four euros."},
		{"later turn", []abi.Message{user(ferry + " What do tickets cost?"), assistant, user("travelling dogs")}, "Dogs travel free."},
		{"tool result", []abi.Message{user("Can dogs travel?"), assistant, tool}, "Dogs travel free."},
		{"no user", []abi.Message{system}, "NONE"},
		{"empty", []abi.Message{user("")}, "NONE"},
	} {
		if got := ask(t, test.messages...); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestAnswerKeepsWithinMaxTokens(t *testing.T) {
	message := user("Owls hunt mice. Owls hunt voles.\n\nBees make honey.\n\nQuestions:\n1. What do owls hunt?\n2. What do bees make?")
	for _, test := range []struct {
		maxTokens int64
		want      string
		reason    abi.FinishReason
	}{
		{12, "1. Owls hunt mice.\n1. Owls hunt voles.\n2. Bees make honey.", abi.FinishStop},
		{11, "1. Owls hunt mice.\n2. Bees make honey.", abi.FinishLength},
		{7, "1. Owls hunt mice.", abi.FinishLength},
		{3, "", abi.FinishLength},
	} {
		got, err := New().Complete(t.Context(), promptOf(test.maxTokens, message))
		if err != nil || got.Message.Content != test.want || got.FinishReason != test.reason {
			t.Errorf("in %d tokens: got %+v, %v", test.maxTokens, got, err)
		}
	}
}

func TestToolsAndJSONNeedARealModel(t *testing.T) {
	for _, chat := range []abi.Chat{
		{Tools: []abi.ToolDef{{Name: "Read"}}},
		{ResponseFormat: &abi.ResponseFormat{Type: "json_object"}},
		{ResponseFormat: &abi.ResponseFormat{Type: "json_schema"}},
	} {
		_, err := New().Complete(t.Context(), host.Prompt{Chat: chat})
		refusal, ok := errors.AsType[*host.ModelError](err)
		if !ok || !refusal.Unbilled || refusal.Retry || refusal.Setting != "model" || !strings.Contains(refusal.Message, "--base-url") {
			t.Errorf("%+v: got %#v", chat, err)
		}
	}
}

func TestCancelledCallGivesNoAnswer(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	got, err := New().Complete(ctx, promptOf(100, user(ferry+"\n\nQuestion: ferry")))
	if !errors.Is(err, context.Canceled) || got.Message.Content != "" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func FuzzAnswersAreVerbatim(f *testing.F) {
	f.Add(ferry, "What do tickets cost?", uint8(50))
	f.Add("# 桥\n- 这座桥\r\n很长。\xff", "桥有多长？", uint8(2))
	f.Add("> a. b.\n```\n1. x\u0301", "x b", uint8(9))
	f.Fuzz(func(t *testing.T, text, asked string, size uint8) {
		prompt := promptOf(int64(size)+1, user(text+"\n\nQuestions:\n1. "+breaksToSpaces.Replace(asked)))
		got, err := New().Complete(t.Context(), prompt)
		again, _ := New().Complete(t.Context(), prompt)
		answer := got.Message.Content
		if err != nil || countWords(answer) > prompt.MaxTokens || answer != again.Message.Content {
			t.Fatalf("got %q, then %q, %v", answer, again.Message.Content, err)
		}
		if answer == nothingFound || answer == "" {
			return
		}
		for line := range strings.SplitSeq(answer, "\n") {
			if quote, ok := strings.CutPrefix(line, "1. "); !ok || !strings.Contains(breaksToSpaces.Replace(text), quote) {
				t.Errorf("%q is not from the text", line)
			}
		}
	})
}
