package feed

import (
	"testing"

	"github.com/airlock/airlock/internal/limittest"
	"github.com/airlock/airlock/runtime"
)

func TestLimitOfAnEvent(t *testing.T) {
	others := len(encode(runtime.Event{Text: "x"})) - 1
	limittest.Edge(t, "serve.event", func(n int) any { return string(encode(runtime.Event{Text: limittest.Text(n - others)})) }, "more bytes]")
}
