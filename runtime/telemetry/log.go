package telemetry

import (
	"context"
	"log/slog"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/runtime"
)

const maxCauseBytes = 500

type log struct{ *slog.Logger }

func (l log) add(event runtime.Event) {
	level, subject := slog.LevelDebug, "agent "
	if event.Path == lineage.Root && (event.Kind == runtime.Started || event.Kind == runtime.Finished) {
		level, subject = slog.LevelInfo, "run "
	}
	ctx := context.Background()
	if !l.Enabled(ctx, level) {
		return
	}
	message, attrs := subject+string(event.Kind), []slog.Attr{slog.String("run", event.Run)}
	if event.Attempt > 0 {
		attrs = append(attrs, slog.Int("attempt", event.Attempt))
	}
	if event.Takeover > 0 {
		attrs = append(attrs, slog.Int("takeover", event.Takeover))
	}
	attrs = withTexts(attrs, "path", event.Path, "agent", event.Agent, "tenant", event.Tenant, "task", event.Task)
	switch event.Kind {
	case runtime.Started, runtime.Asked, runtime.Answered, runtime.Interrupted:
	case runtime.ModelCalled:
		message, attrs = "model called", withTexts(attrs, "model", event.Text, "finish_reason", string(event.FinishReason), "error", event.Fault)
		attrs = withBill(attrs, event, event.Charge)
	case runtime.ToolCalled:
		message, attrs = "tool called", append(withTexts(attrs, "tool", toolOf(event), "error", faultOf(event)), slog.Duration("took", event.Took))
	case runtime.Finished:
		attrs = withTexts(attrs, "status", string(event.Result.Status), "reason", faultOf(event))
		// These two can be the operator's to mend, and no guest writes their messages.
		if f := event.Result.Failure; f != nil && (f.Reason == abi.ModelError || f.Reason == abi.Cancelled) {
			attrs = append(attrs, slog.String("cause", clip(f.Message, maxCauseBytes)))
		}
		attrs = withBill(attrs, event, event.Result.Usage)
	default:
		return
	}
	l.LogAttrs(ctx, level, message, attrs...)
}

// withTexts adds pairs of a key and a value, other than those with no value.
func withTexts(attrs []slog.Attr, pairs ...string) []slog.Attr {
	for ; len(pairs) > 0; pairs = pairs[2:] {
		if pairs[1] != "" {
			attrs = append(attrs, slog.String(pairs[0], clean(pairs[1])))
		}
	}
	return attrs
}

func withBill(attrs []slog.Attr, event runtime.Event, bill abi.Usage) []slog.Attr {
	return append(attrs, slog.Duration("took", event.Took), slog.Int64("tokens", bill.TotalTokens), slog.Float64("cost_usd", bill.CostUSD))
}
