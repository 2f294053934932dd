package markdown_test

import (
	"strings"
	"testing"

	"github.com/airlock/airlock/guests/markdown"
	"github.com/airlock/airlock/internal/limittest"
)

func TestLimits(t *testing.T) {
	parse := func(text string) any {
		definition, err := markdown.Parse("a.md", []byte(text))
		return limittest.Outcome(definition.Warnings, err)
	}
	limittest.Edge(t, "agent.file", func(n int) any { return parse(limittest.Padded("---\nname: a\n---\n…", n)) }, "invalid_module", "at most 1MiB")
	limittest.Edge(t, "agent.front-matter", func(n int) any {
		return parse(limittest.Padded("---\ndescription: …\n", n) + "---\nGo.")
	}, "invalid_module", "does not end within 64KiB")
	limittest.Edge(t, "agent.warnings", func(n int) any {
		return parse("---\nname: a\n" + strings.ReplaceAll(limittest.List("unknown#: a\n", n), ",", "") + "---\nGo.")
	}, "more warnings than are shown")
}
