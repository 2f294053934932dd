package engine

import (
	"time"

	"github.com/airlock/airlock/abi"
)

const (
	fuelPerNanosecond = 8
	// Past a century the clock stands still, so no amount of sleeping wraps it.
	clockCeiling = 100 * 365 * 24 * time.Hour
)

// clock is a guest's time. It moves with fuel, sleeps and the host's replies,
// and never with the real clock, so that a replay reads the same values.
type clock struct {
	// monotonic is the reading at zero fuel.
	monotonic time.Duration
	// wallOffset turns a monotonic reading into nanoseconds since 1970.
	wallOffset int64
}

func (c *clock) now(fuel int64) time.Duration {
	return c.monotonic + time.Duration(fuel/fuelPerNanosecond)
}

func (c *clock) advance(by time.Duration) {
	c.monotonic += min(max(by, 0), max(clockCeiling-c.monotonic, 0))
}

// restart keeps the monotonic reading while the count of fuel goes back to zero.
func (c *clock) restart(fuel int64, wall time.Time) {
	c.monotonic = c.now(fuel)
	c.wallOffset = wall.UnixNano() - int64(c.monotonic)
}

// AdvanceClock lets the guest see time pass while it waited for a reply.
func (in *Instance) AdvanceClock(by time.Duration) { in.clock.advance(by) }

// Timeout returns the failure of an instance that has run for its whole limit.
func Timeout(limit time.Duration) *abi.Failure {
	return &abi.Failure{
		Reason: abi.DeadlineExceeded, Message: "the time limit of " + limit.String() + " has passed",
		Limit: limit.Seconds(), Used: limit.Seconds(), Setting: "timeout",
	}
}
