package main

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func TestOnlyTheFirstCollectionIsPostponed(t *testing.T) {
	percent := func() uint64 {
		sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	usual := percent()
	t.Setenv("GOGC", "100")
	if postponeCollection(); percent() != usual {
		t.Errorf("the user's GOGC became %d", percent())
	}
	t.Setenv("GOGC", "")
	postponeCollection()
	for deadline := time.Now().Add(time.Minute); percent() != usual; runtime.GC() {
		if time.Now().After(deadline) {
			t.Fatalf("GOGC stays at %d, and was %d", percent(), usual)
		}
	}
}
