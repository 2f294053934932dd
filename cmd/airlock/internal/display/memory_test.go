package display

import (
	"errors"
	"strings"
	"testing"

	"github.com/airlock/airlock/host/memory"
)

func TestAReviewerSeesAllThatAModelWouldRead(t *testing.T) {
	const hidden, spelt = "\U000e0069\u200b\U000e0100\u3164", `\U000e0069\u200b\U000e0100\u3164`
	key, content := "k"+hidden, memory.Content{Text: "预算" + hidden, Tags: []string{hidden}}
	var shown strings.Builder
	err := errors.Join(
		MemoryProposals(&shown, memory.Proposal{Change: memory.Change{Key: key, Content: content}}),
		MemoryEntries(&shown, memory.Entry{Key: key, Content: content}))
	if got := shown.String(); err != nil || strings.Count(got, spelt) != 6 || !strings.Contains(got, "预算") {
		t.Errorf("got %v and\n%s", err, got)
	}
}
