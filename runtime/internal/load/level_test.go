package load

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
)

// A level is what the process holds. Without Linux's /proc, memory and descriptors are 0.
type level struct {
	// memory is the proportional set size, which counts guests' and SQLite's too. Both are in MiB.
	memory, heap            float64
	goroutines, descriptors int
}

func measure() (l level) {
	debug.FreeOSMemory()
	debug.FreeOSMemory() // for what finalizers and pools held on to
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	l.heap, l.goroutines = float64(stats.HeapAlloc)/(1<<20), runtime.NumGoroutine()
	text, _ := os.ReadFile("/proc/self/smaps_rollup")
	_, rest, _ := strings.Cut(string(text), "\nPss:")
	_, _ = fmt.Sscan(rest, &l.memory)
	l.memory /= 1 << 10
	open, _ := os.ReadDir("/proc/self/fd")
	l.descriptors = len(open)
	return l
}

func (l level) within(before, slack level) bool {
	return l.memory <= before.memory+slack.memory && l.heap <= before.heap+slack.heap &&
		l.goroutines <= before.goroutines+slack.goroutines && l.descriptors <= before.descriptors+slack.descriptors
}

func (l level) String() string {
	return fmt.Sprintf("%.0f MiB, of which %.1f are Go's heap, %d goroutines and %d descriptors", l.memory, l.heap, l.goroutines, l.descriptors)
}
