package sdk_test

import (
	"errors"
	"fmt"
	"runtime"
	"testing"

	"github.com/airlock/airlock/guests/sdk"
)

func TestARevisionCostsTheSameInALargePlan(t *testing.T) {
	bytesEach := func(steps int) (bytes uint64) {
		withCrew(t, func(_ *crew, run *sdk.Run) error {
			plan := run.Plan(sdk.Options{})
			err := plan.Add(step("0", "a"))
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			for i := 1; i <= steps; i++ {
				err = errors.Join(err, plan.Add(step(fmt.Sprint(i), "a", fmt.Sprint(i-1)), step("spare", "a")),
					plan.Replace(step("spare", "b")), plan.Drop("spare"))
			}
			runtime.ReadMemStats(&after)
			bytes = (after.TotalAlloc - before.TotalAlloc) / uint64(steps)
			return err
		})
		return bytes
	}
	if few, many := bytesEach(100), bytesEach(1000); many > 2*few {
		t.Errorf("revising allocates %d bytes among 100 steps, and %d among 1,000", few, many)
	}
}
