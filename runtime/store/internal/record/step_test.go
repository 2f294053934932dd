package record

import (
	"cmp"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/journal"
)

func TestAFrameCountsInTheHourOfItsFirstStake(t *testing.T) {
	p := Progress{Frames: 1, Open: true, Stake: &abi.Usage{TotalTokens: 900}, Hour: 7}
	for i, next := range []struct {
		step         Step
		hour, tokens int64
	}{
		{Stake(0, abi.Usage{TotalTokens: 1000}), 7, 100},
		{Outcome(0, journal.Outcome{Charge: abi.Usage{TotalTokens: 10}}), 7, -990},
		{Intent(1, journal.Intent{}), HourOf(time.Now()), 0},
		{Stake(1, abi.Usage{TotalTokens: 50}), HourOf(time.Now()), 50},
	} {
		change, err := next.step.After(p, nil)
		// The hour may turn during the test.
		if err = cmp.Or(err, p.Scan(change.Progress)); err != nil || change.Tokens != next.tokens || change.Hour < next.hour || change.Hour > next.hour+1 {
			t.Errorf("step %d charged %d in the hour %d (%v)", i, change.Tokens, change.Hour, err)
		}
	}
}
