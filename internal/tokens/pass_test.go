package tokens

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
)

// watched returns a counter, and the number of parts that it has really counted.
func watched() (*Counter, *int) {
	counter, counted := NewCounter("gpt-4", false), new(int)
	load := counter.table
	counter.table = func() *table {
		*counted++
		return load()
	}
	return counter, counted
}

func numbered(from, to int) (texts []string) {
	for i := from; i < to; i++ {
		texts = append(texts, fmt.Sprint("text ", i))
	}
	return texts
}

func TestALongConversationIsNotCountedAgain(t *testing.T) {
	counter, counted := watched()
	conversation, tools := counter.Conversation(), []abi.ToolDef{{Name: "Read", Description: english}}
	for size := 2 * maxRemembered; size < 2*maxRemembered+10; size += 2 {
		chat := userChat(numbered(0, size)...)
		chat.Tools, *counted = tools, 0
		got, _ := measure(t, conversation, chat)
		if size > 2*maxRemembered && *counted > 5*blockTexts {
			t.Errorf("two new texts after %d had %d counted", size, *counted)
		}
		if want, _ := measure(t, counter.Conversation(), chat); got != want {
			t.Errorf("%d texts: got %+v, want %+v", size, got, want)
		}
	}
}

// The schedule of fuel is fixed: a text is new unless it is among the first 4,096
// that are remembered, and a full memory drops what the last prompt did not use.
func TestWorkFollowsTheScheduleWhateverIsCached(t *testing.T) {
	random, counter, preamble := rand.New(rand.NewPCG(1, 2)), NewCounter("gpt-4", false), new(Preamble)
	for range 2 {
		conversation, paid := counter.Conversation(), map[string]bool{}
		conversation.Share(preamble, "", 100)
		for range 6 {
			from := random.IntN(50)
			texts := slices.Insert(numbered(from, from+maxRemembered+random.IntN(400)-100), random.IntN(100), strings.Repeat("a", 1000))
			texts = append(texts, texts[len(texts)-3:]...)
			var got, want []int64
			used := map[string]bool{}
			for _, text := range texts {
				for part := range parts(text) {
					if !paid[text] {
						want = append(want, int64(len(part)))
					}
				}
				if paid[text] || len(paid) < maxRemembered {
					paid[text], used[text] = true, true
				}
			}
			if len(paid) == maxRemembered {
				paid = used
			}
			_, err := conversation.Prompt(userChat(texts...), nil, func(bytes int64) error { got = append(got, bytes); return nil })
			if err != nil || !slices.Equal(got, want) {
				t.Fatalf("work was called %d times (%v), want %d, with the same sizes", len(got), err, len(want))
			}
		}
	}
}

func TestAHalfCountedBlockIsNotRemembered(t *testing.T) {
	counter, chat, calls := NewCounter("gpt-4", false), userChat(numbered(0, maxRemembered+100)...), 0
	conversation, stop := counter.Conversation(), errors.New("out of fuel")
	if _, err := conversation.Prompt(chat, nil, func(int64) error {
		if calls++; calls > maxRemembered+50 {
			return stop
		}
		return nil
	}); !errors.Is(err, stop) || calls != maxRemembered+51 {
		t.Errorf("got %v after %d calls", err, calls)
	}
	got, _ := measure(t, conversation, chat)
	if want, _ := measure(t, counter.Conversation(), chat); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAPreambleServesOnlyItsCircleAndOnlyWhatComesFirst(t *testing.T) {
	counter, counted := watched()
	chat, preamble := userChat("inherited", "system", "own"), new(Preamble)
	chat.Messages[1].Role, chat.Tools = abi.RoleSystem, []abi.ToolDef{{Name: "Read", Description: "reads"}}
	want, wantWork := measure(t, counter.Conversation(), chat)
	for i, next := range []struct {
		circle  string
		counted int
	}{{"a", 5}, {"a", 1}, {"b", 5}} {
		conversation := counter.Conversation()
		conversation.Share(preamble, next.circle, 1)
		*counted = 0
		if got, work := measure(t, conversation, chat); got != want || work != wantWork || *counted != next.counted {
			t.Errorf("conversation %d: %+v for %d bytes of work, with %d texts counted", i, got, work, *counted)
		}
	}
	conversation := counter.Conversation()
	conversation.Share(preamble, "a", 2*maxRemembered)
	if measure(t, conversation, userChat(numbered(0, maxRemembered)...)); len(preamble.sizes) != maxRemembered {
		t.Errorf("the preamble holds %d texts", len(preamble.sizes))
	}
}

func TestATextOfThePromptIsNotCountedAgainForTheModel(t *testing.T) {
	counter, counted := watched()
	conversation, want := counter.Conversation(), counter.Text(english)
	measure(t, conversation, userChat(english))
	*counted = 0
	if got := conversation.Text(english); got != want || *counted != 0 || conversation.Text(chinese) != counter.Text(chinese) {
		t.Errorf("got %d with %d parts counted, want %d", got, *counted, want)
	}
}
