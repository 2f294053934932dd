package telemetry

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/limittest"
	"github.com/airlock/airlock/runtime"
)

func TestLimits(t *testing.T) {
	logged := func(task, cause string) any {
		var text strings.Builder
		must(New(Options{Logger: slog.New(slog.NewTextHandler(&text, nil))})).Event(runtime.Event{
			Kind: runtime.Finished, Run: "run", Path: "0", Task: task, Result: &abi.Result{Failure: abi.Failf(abi.ModelError, "%s", cause)},
		})
		return text.String()
	}
	limittest.Edge(t, "telemetry.name", func(n int) any { return logged(limittest.Text(n), "") }, "x…")
	limittest.Edge(t, "telemetry.cause", func(n int) any { return logged("", limittest.Text(n)) }, "x…")
}
