package tokens

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
)

func userChat(texts ...string) abi.Chat {
	var chat abi.Chat
	for _, text := range texts {
		chat.Messages = append(chat.Messages, abi.Message{Role: abi.RoleUser, Content: text})
	}
	return chat
}

// measure returns a prompt's count and the bytes of work that it took.
func measure(t *testing.T, c *Conversation, chat abi.Chat) (count Count, worked int) {
	t.Helper()
	count, err := c.Prompt(chat, nil, func(bytes int64) error {
		if bytes <= 0 || bytes > maxPart {
			t.Errorf("asked for %d bytes of work at once", bytes)
		}
		worked += int(bytes)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return count, worked
}

func TestExactModelsReserveTheirCount(t *testing.T) {
	counter := NewCounter("gpt-4o", false)
	count, _ := measure(t, counter.Conversation(), userChat("hello world"))
	counter.Learn(count, 500)
	count, _ = measure(t, counter.Conversation(), userChat("hello world"))
	// Two tokens of text, four around the message and three to start the reply.
	if count.Plain != 9 || count.Reserve != 9 || counter.Estimate(100) != 100 {
		t.Errorf("got %+v and Estimate(100) = %d", count, counter.Estimate(100))
	}
}

func TestEveryFieldIsCounted(t *testing.T) {
	const fields = 11
	plain := func(texts [fields]string) int64 {
		count, err := NewCounter("gpt-4", false).Conversation().Prompt(abi.Chat{
			Messages: []abi.Message{
				{Content: texts[0], ToolCalls: []abi.ToolCall{{ID: texts[1], Name: texts[2], Arguments: texts[3]}}},
				{ToolCallID: texts[4]},
			},
			Tools: []abi.ToolDef{{Name: texts[5], Description: texts[6], Parameters: []byte(texts[7])}},
			ResponseFormat: &abi.ResponseFormat{
				Type: "json_schema", JSONSchema: &abi.NamedSchema{Name: texts[8], Schema: []byte(texts[9])},
			},
		}, map[int]json.RawMessage{0: []byte(texts[10])}, nil)
		if err != nil {
			t.Fatal(err)
		}
		return count.Plain
	}
	want := plain([fields]string{}) + NewCounter("gpt-4", false).Text(english)
	for i := range fields {
		var texts [fields]string
		texts[i] = english
		if got := plain(texts); got != want {
			t.Errorf("with text in field %d, Plain = %d, want %d", i, got, want)
		}
	}
}

func TestWorkFollowsNewText(t *testing.T) {
	counter := NewCounter("gpt-4", false)
	conversation, long := counter.Conversation(), strings.Repeat(english, 300)
	if _, worked := measure(t, conversation, userChat(long)); worked != len(long) {
		t.Errorf("worked on %d of %d new bytes", worked, len(long))
	}
	got, worked := measure(t, conversation, userChat(long, chinese))
	want, _ := measure(t, counter.Conversation(), userChat(long, chinese))
	if got != want || worked != len(chinese) {
		t.Errorf("got %+v for %d bytes of work, want %+v for %d", got, worked, want, len(chinese))
	}
}

func TestWorkStopsTheCount(t *testing.T) {
	conversation := NewCounter("gpt-4", false).Conversation()
	long, stop, calls := strings.Repeat(english, 300), errors.New("out of fuel"), 0
	_, err := conversation.Prompt(userChat(long, chinese), nil, func(int64) error {
		if calls++; calls == 2 {
			return stop
		}
		return nil
	})
	if !errors.Is(err, stop) || calls != 2 {
		t.Errorf("got %v after %d calls", err, calls)
	}
	if _, worked := measure(t, conversation, userChat(long)); worked != len(long) {
		t.Errorf("a half-counted text was remembered: worked on %d of %d bytes", worked, len(long))
	}
}

func TestMemoryIsBounded(t *testing.T) {
	conversation := NewCounter("gpt-4", false).Conversation()
	var texts []string
	for i := range maxRemembered + 100 {
		texts = append(texts, strconv.Itoa(10000+i))
	}
	first, _ := measure(t, conversation, userChat(texts...))
	second, worked := measure(t, conversation, userChat(texts...))
	if first != second || worked != 100*len(texts[0]) || len(conversation.known) > maxRemembered {
		t.Errorf("%+v, then %+v for %d bytes of work, remembering %d", first, second, worked, len(conversation.known))
	}
	measure(t, conversation, userChat(english))
	measure(t, conversation, userChat(english))
	if _, worked := measure(t, conversation, userChat(english)); worked != 0 {
		t.Error("old texts keep new ones out of memory")
	}
}

func TestStrictReservesEveryByte(t *testing.T) {
	for _, model := range []string{"gpt-4", "local"} {
		conversation := NewCounter(model, true).Conversation()
		empty, _ := measure(t, conversation, userChat(""))
		for name, text := range runs(1000) {
			count, _ := measure(t, conversation, userChat(text))
			sent := int64(len(string([]rune(text))))
			if count.Reserve-empty.Reserve != sent || count.Reserve < count.Plain {
				t.Errorf("%s on %s: %+v for %d bytes", name, model, count, sent)
			}
		}
	}
}
