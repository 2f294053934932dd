package builtin_test

import (
	"strings"
	"testing"

	"github.com/airlock/airlock/guests/builtin"
)

func TestOurMarkdownAgentsAskForLittle(t *testing.T) {
	want := map[string]string{
		"code-reviewer": "Read Grep Glob", "clean-code-reviewer": "Read Grep Glob", "secure-reviewer": "Read Grep Glob",
		"test-engineer": "Read Grep Glob Write Edit Bash", "implementation-agent": "Read Grep Glob Write Edit Bash",
		"debugger": "Read Grep Glob Edit Bash", "data-scientist": "Read Glob Bash", "documentation-writer": "Read Grep Glob Write Edit",
	}
	definitions := builtin.Markdown()
	if len(definitions) != len(want) {
		t.Errorf("there are %d agents, want %d", len(definitions), len(want))
	}
	for _, d := range definitions {
		if m := d.Manifest; strings.Join(m.Tools, " ") != want[m.Name] || !strings.Contains(m.Description, "Use it ") || len(d.Warnings) > 0 {
			t.Errorf("%s asks for %q, says %q and warns of %q", m.Name, m.Tools, m.Description, d.Warnings)
		}
	}
}
