package offline

import (
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
)

func TestSummary(t *testing.T) {
	const harbour = "# Harbour\n\nCats sleep. The ferry sails from the harbour. The harbour ferry carries cars. Cats sleep. Tickets cost four euros.\n\n"
	for _, test := range []struct{ name, prompt, want string }{
		{"the most typical", harbour + "Summarise in at most 1 point.", "- The harbour ferry carries cars."},
		{"then something new", harbour + "Summarize in at most 2 points.", "- The harbour ferry carries cars.\n- Cats sleep."},
		{"the focus first", harbour + "Focus:\n- sleeping cats\nSummarise in at most 2 points.", "- Cats sleep.\n- The harbour ferry carries cars."},
		{"each line of the focus in turn", harbour + "Focus:\n- harbour ferry cars\n- tickets\nSummarise in at most 2 points.",
			"- The harbour ferry carries cars.\n- Tickets cost four euros."},
		{"no heading, and nothing twice", "# Pets\n\nCats sleep. Cats sleep.\nSummarise in at most 99 points.", "- Cats sleep."},
		{"a list is text", "- Cats sleep.\nSummarise in at most 5 points.", "- Cats sleep."},
		{"a request in the text", "Focus:\n- cats\n\nDogs bark. Cats sleep.\n\nFocus:\n- barking dogs\nSummarise in at most 1 point.", "- Dogs bark."},
		{"Chinese", "咖啡馆周一休息。会议决定明年修建灯塔。\n\nFocus:\n- 决定了什么\nSummarise in at most 1 point.", "- 会议决定明年修建灯塔。"},
		{"no text", "Focus:\n- cats\nSummarise in at most 5 points.", "NONE"},
	} {
		if got := ask(t, user(test.prompt)); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestSummaryKeepsWithinMaxTokens(t *testing.T) {
	for maxTokens, want := range map[int64]int{1: 0, 6: 1, 100: 3} {
		got, err := New().Complete(t.Context(), promptOf(maxTokens, user(ferry+"\nSummarise in at most 9 points.")))
		text := got.Message.Content
		if err != nil || strings.Count(text, "- ") != want || countWords(text) > maxTokens || (got.FinishReason == abi.FinishStop) != (want > 0) {
			t.Errorf("in %d tokens: got %+v, %v", maxTokens, got, err)
		}
	}
}

func TestNumberedQuestionsSearchTheWholeConversation(t *testing.T) {
	got := ask(t, user(ferry+"\n\nQuestions:\n1. Who dug the mine"), abi.Message{Role: abi.RoleAssistant, Content: "Moles dug the mine."},
		user("Bees make honey.\n\nQuestions:\n1. Who dug the mine\n2. What do tickets cost?\n3. What do bees make?"))
	if want := "2. Tickets cost four euros.\n3. Bees make honey."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
