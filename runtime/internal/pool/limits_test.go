package pool

import (
	"testing"
	"testing/synctest"

	"github.com/airlock/airlock/internal/limittest"
)

func TestLimits(t *testing.T) {
	fill := func(eighths int64, isChild bool) func(excess int) any {
		return func(excess int) (outcome any) {
			synctest.Test(t, func(t *testing.T) {
				p := New(800)
				first := ask(t.Context(), p, 100, false).admitted(t)
				next := ask(t.Context(), p, eighths*100-100+int64(excess), isChild)
				if next.waits() {
					outcome = "it waits"
				}
				first.Release()
				next.admitted(t)
			})
			return outcome
		}
	}
	limittest.Lowered(t, "runtime.root-share", rootShare, fill(rootShare, false), "it waits")
	limittest.Lowered(t, "runtime.child-share", childShare, fill(childShare, true), "it waits")
}
