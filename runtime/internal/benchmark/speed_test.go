package benchmark

import (
	goruntime "runtime"
	"slices"
	"testing"
	"time"

	"github.com/airlock/airlock/runtime/internal/benchmark/workload"
)

// BenchmarkWholeRun times a new instance, one JSON round trip and its close.
// The contenders take turns, so that a busy machine slows them alike.
func BenchmarkWholeRun(b *testing.B) {
	airlock, guarded, unguarded := onAirlock(b, nil), onExtism(b, time.Minute, nil), onExtism(b, 0, nil)
	run := expect(b, workload.Input{Name: "Airlock"})
	mean := func(c contender, runs int) float64 {
		// Nobody pays for another's garbage.
		goruntime.GC()
		began := time.Now()
		for range runs {
			run(c)
		}
		return time.Since(began).Seconds() * 1000 / float64(runs)
	}
	var ours, againstGuarded, againstUnguarded []float64
	for b.Loop() {
		own := mean(airlock, 1000)
		ours = append(ours, own)
		againstGuarded = append(againstGuarded, mean(guarded, 30)/own)
		againstUnguarded = append(againstUnguarded, mean(unguarded, 100)/own)
	}
	report(b, ours, "ms/run")
	report(b, againstGuarded, "x-faster-than-extism-with-timeout")
	report(b, againstUnguarded, "x-faster-than-extism-unguarded")
}

// BenchmarkGuestCode times JSON and sorting work on 20,000 records. Airlock's
// side is its whole Run, and wazero's only the call.
func BenchmarkGuestCode(b *testing.B) {
	var unguarded time.Duration
	airlock, plain := onAirlock(b, nil), onPlainWazero(b, &unguarded)
	run := expect(b, workload.Input{Name: "Airlock", Records: 20_000})
	var ours, ratios []float64
	for b.Loop() {
		run(plain)
		goruntime.GC()
		began := time.Now()
		run(airlock)
		guarded := time.Since(began)
		ours, ratios = append(ours, guarded.Seconds()*1000), append(ratios, float64(guarded)/float64(unguarded))
	}
	report(b, ours, "ms/run")
	report(b, ratios, "x-the-time-of-unguarded-wazero")
}

// report gives the median as a metric, and logs the spread.
func report(b *testing.B, samples []float64, unit string) {
	slices.Sort(samples)
	median := samples[len(samples)/2]
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median, unit)
	b.Logf("%s: median %.3g, from %.3g to %.3g in %d rounds", unit, median, samples[0], samples[len(samples)-1], len(samples))
}
