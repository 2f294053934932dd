package cluster

import (
	"context"
	"testing"
	"testing/synctest"
)

func TestARootThatWaitsForRoomLetsChildrenIn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &slots{size: 1, maxRuns: 9, roomForRun: func() bool { return false }}
		ctx, cancel := context.WithCancel(t.Context())
		s.update(func() { (&supplier{slots: s, roots: true}).count(1) })
		go (&seat{slots: s, isRoot: true}).sit(ctx) //nolint:errcheck // It ends with ctx.
		go func() { synctest.Wait(); cancel() }()
		if _, err := (&supplier{slots: s}).ReserveSlot(ctx, nil); err != nil {
			t.Error("the worker asks for no child")
		}
	})
}
