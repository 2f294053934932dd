package view_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/limittest"
	"github.com/airlock/airlock/runtime/journal/view"
)

func TestLimits(t *testing.T) {
	limittest.Edge(t, "show.nesting", func(n int) any {
		return string(must(json.Marshal(view.Body(strings.Repeat("[", n) + strings.Repeat("]", n)))))
	}, `{"base64":`)
	limittest.Edge(t, "show.items", func(n int) any {
		frame := chat(user("Hello?"))
		frame.Outcome.Reply = []byte(`{"ok":{"message":{"content":"ferry"},"more":[` + limittest.List("0", 1+n) + `]}}`)
		return fmt.Sprint("summed up: ", strings.Contains(string(must(json.Marshal(must(rootOf(t, frame).Frames(t.Context()))))), "ferry"))
	}, "summed up: false")
	limittest.Lowered(t, "show.artifacts", view.MaxRebuilt, func(excess int) any {
		save := exchange(abi.Request{Op: abi.OpSave, Name: "a", Text: limittest.Text(1<<10 - len("a") + excess)}, abi.Artifact{})
		return limittest.Outcome(rootOf(t, save).RebuildArtifacts(t.Context(), 1<<10))
	}, "more than 1KiB of artifacts")
}
