package research

import (
	"os"
	"strings"
	"testing"
)

// The experiment is fair only while all its arms have one prompt, and an example cannot import this package.
func TestTheIsolationExperimentHasTheReadersInstructions(t *testing.T) {
	source, err := os.ReadFile("../../../../examples/isolation/agent/conversation.go")
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(source), "`"+readerInstructions+"`") {
		t.Errorf("the example's instructions are not the reader's:\n%s", readerInstructions)
	}
}
