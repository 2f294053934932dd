package engine

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
)

func TestAFreshGuestDoesNotQueueBehindBusyOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, step := newSlots(1), make(chan struct{})
		var turns strings.Builder
		guest := func(name string, slices int) {
			s.take(t.Context())
			for range slices {
				turns.WriteString(name)
				<-step
				s.yield(t.Context())
			}
			s.release()
		}
		advance := func(steps int) {
			for range steps {
				step <- struct{}{}
				synctest.Wait()
			}
		}
		for _, name := range []string{"a", "b", "c"} {
			go guest(name, 4)
			synctest.Wait()
		}
		advance(5)
		before := turns.Len()
		go guest("!", 1)
		synctest.Wait()
		advance(8)
		if at := strings.Index(turns.String(), "!"); at != before || s.free != 1 {
			t.Errorf("the turns were %s with %d slots free, want the newcomer in turn %d", turns.String(), s.free, before)
		}
	})
}

func TestAGuestThatIsCancelledLeavesTheQueue(t *testing.T) {
	s := newSlots(1)
	s.take(t.Context())
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if s.take(ctx) {
		t.Error("it got a slot that was taken")
	}
	if s.release(); s.free != 1 {
		t.Errorf("%d slots are free, want 1", s.free)
	}
}
