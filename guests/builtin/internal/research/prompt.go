package research

import (
	"cmp"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk"
)

func conversation(instructions, text string, maxTokens int64) abi.Chat {
	return abi.Chat{
		Messages:  []abi.Message{{Role: abi.RoleSystem, Content: instructions}, {Role: abi.RoleUser, Content: text}},
		MaxTokens: maxTokens, Temperature: new(0.0),
	}
}

func withBrief(instructions string, brief abi.Brief) string {
	notes := slices.Concat([]string{brief.Common}, brief.Facts, brief.Constraints, []string{brief.Expect})
	if notes = slices.DeleteFunc(notes, func(note string) bool { return note == "" }); len(notes) == 0 {
		return instructions
	}
	return instructions + "\nKeep in mind:\n- " + strings.Join(notes, "\n- ")
}

func window(run *sdk.Run) (int64, error) {
	budget, err := run.Budget()
	return max(cmp.Or(budget.Window, readerWindow), 0), err
}

// usable leaves a margin, since the host's count of a text can rise as it
// learns the model's tokenizer.
func usable(window int64) int64 { return window - window/16 }

// affordable reports whether the budget has room for a call. The price is the
// host's to know, so a cost limit can still stop one.
func affordable(run *sdk.Run, chat abi.Chat) (bool, error) {
	budget, err := run.Budget()
	if err != nil {
		return false, err
	}
	tokens, err := run.Count(chat)
	hasTokens := budget.Tokens == 0 || budget.Tokens >= tokens+min(chat.MaxTokens, 128)
	return err == nil && hasTokens && budget.ModelCalls != abi.None && budget.Cost != abi.None, err
}
