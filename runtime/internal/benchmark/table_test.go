package main

import (
	"strings"
	"testing"
)

func TestARowComparesRoundByRound(t *testing.T) {
	// The median of the ratios is 2, where the ratio of the medians would be 3.
	quick, slow := &contender{figures: []float64{0.001, 0.002, 0.004}}, &contender{figures: []float64{0.006, 0.004, 0.007}}
	absent := &contender{skipped: "it needs Rust"}
	for want, r := range map[string]row{
		"2.00 ms||6.00 ms|2.00× faster|1.75 to 6.00|4× or more|missed by 50.0%":      {"", quick, slow, faster, 4},
		"2.00 ms||6.00 ms|2.00× faster|1.75 to 6.00|1.6× or more|met by 25.0%":       {"", quick, slow, faster, 1.6},
		"6.00 ms||2.00 ms|2.00× the time|1.75 to 6.00|1.25× or less|missed by 60.0%": {"", slow, quick, theTime, 1.25},
		"2.00 ms||6.00 ms|0.500× the time|0.167 to 0.571|1.25× or less|met by 60.0%": {"", quick, slow, theTime, 1.25},
		"6.00 ms||2.00 ms|2.00× the time, adding 3.00 ms|1.75 to 6.00|report|":       {"", slow, quick, addedTime, 0},
		"2.00 ms|||||4× or more|skipped: it needs Rust":                              {"", quick, absent, faster, 4},
		"1.00 KiB||30.0 KiB|30.0× smaller|30.0 to 30.0|30× or more|met by 0.0%":      {"", &contender{figures: []float64{1024}}, &contender{figures: []float64{30 * 1024}}, smaller, 30},
	} {
		if got := strings.Join(r.cells()[2:], "|"); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
