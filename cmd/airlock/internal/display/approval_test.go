package display

import (
	"strings"
	"testing"

	"github.com/airlock/airlock/runtime"
)

func TestAnApprovalHidesNoCharacter(t *testing.T) {
	var shown strings.Builder
	Approval(&shown, runtime.Approval{Agent: "a", Tool: "WebFetch", Args: []byte(`{"url":"https://example.com/\u200b\udb40\udc41\u001b"}`)})
	if want := `url: https://example.com/\u200b\U000e0041\x1b`; !strings.Contains(shown.String(), want) {
		t.Errorf("want %s in:\n%s", want, &shown)
	}
}
