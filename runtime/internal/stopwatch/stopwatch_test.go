package stopwatch_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/airlock/airlock/runtime/internal/stopwatch"
)

func TestOnlyActiveTimeCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		errOuter, errInner := errors.New("outer"), errors.New("inner")
		began := time.Now()
		ctx, outer, stop := stopwatch.Start(t.Context(), time.Minute, 10*time.Second, errOuter)
		defer stop()
		ctx, inner, stop := stopwatch.Start(ctx, time.Minute, 0, errInner)
		defer stop()

		outer.Idle(func() { inner.Ask(func() { time.Sleep(time.Hour) }) })
		// One that works is timed, and so is one that asks while another works below it.
		inner.Ask(func() { time.Sleep(15 * time.Second) })
		outer.Ask(func() { time.Sleep(5 * time.Second) })
		if inner.Used() != 5*time.Second || outer.Used() != 30*time.Second || inner.Left(ctx) != 30*time.Second || ctx.Err() != nil {
			t.Errorf("used %s and %s, with %s left", inner.Used(), outer.Used(), inner.Left(ctx))
		}
		if <-ctx.Done(); !errors.Is(context.Cause(ctx), errOuter) || time.Since(began) != time.Hour+50*time.Second {
			t.Errorf("it ended with %v after %s", context.Cause(ctx), time.Since(began))
		}
	})
}

func TestAnOuterLimitThatIsDueWins(t *testing.T) {
	for range 50 {
		synctest.Test(t, func(t *testing.T) {
			outer, _, stop := stopwatch.Start(t.Context(), time.Second, 0, context.DeadlineExceeded)
			defer stop()
			inner, _, stop := stopwatch.Start(outer, time.Second, 0, context.Canceled)
			defer stop()
			if <-inner.Done(); !errors.Is(context.Cause(inner), context.DeadlineExceeded) {
				t.Errorf("got %v", context.Cause(inner))
			}
		})
	}
}
