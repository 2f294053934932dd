package benchmark

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/airlock/airlock/runtime/internal/benchmark/workload"
)

// BenchmarkLiveMemory measures instances that wait in a host call: for Airlock, on a model.
func BenchmarkLiveMemory(b *testing.B) {
	const instances = 300
	var arrived, release sync.WaitGroup
	wait := func() {
		arrived.Done()
		release.Wait()
	}
	run := expect(b, workload.Input{Name: "Airlock", Wait: true})
	kibEach := func(c contender, count int) float64 {
		before := proportionalSetSize(b)
		var runs sync.WaitGroup
		arrived.Add(count)
		release.Add(1)
		for range count {
			runs.Go(func() { run(c) })
		}
		arrived.Wait()
		grown := proportionalSetSize(b) - before
		release.Done()
		runs.Wait()
		return grown / float64(count)
	}
	airlock, guarded := onAirlock(b, wait), onExtism(b, time.Minute, wait)
	// The first call loads the tokenizer, which is not an instance's.
	kibEach(airlock, 1)
	kibEach(guarded, 1)
	var ours, ratios []float64
	for b.Loop() {
		own := kibEach(airlock, instances)
		ours, ratios = append(ours, own), append(ratios, kibEach(guarded, instances)/own)
	}
	report(b, ours, "KiB/instance")
	report(b, ratios, "x-smaller-than-extism")
}

// proportionalSetSize is in KiB. The resident size would count a shared page again for each instance.
func proportionalSetSize(b *testing.B) (kib float64) {
	debug.FreeOSMemory()
	debug.FreeOSMemory() // for what finalizers and pools held on to
	text, err := os.ReadFile("/proc/self/smaps_rollup")
	if err != nil {
		b.Skip("this benchmark needs Linux's /proc")
	}
	_, rest, _ := strings.Cut(string(text), "\nPss:")
	must(fmt.Sscan(rest, &kib))
	return kib
}
