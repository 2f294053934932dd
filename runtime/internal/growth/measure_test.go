//go:build unix

package growth

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
)

const (
	mebibyte = 1 << 20
	// leastPeak stands in for a smaller one, which the allocator's own steps would decide.
	leastPeak = 4 * mebibyte
	// leastSample is the CPU time, in seconds, for which a quick job is repeated.
	leastSample = 0.05
	// A job gets further rounds while one of its ratios is over, since noise only ever adds.
	leastRounds, mostRounds = 2, 5
	// hopeless is a ratio of time that no noise explains.
	hopeless = 2 * allowed
)

// A cost is that of doing a job once. Zero means that there is no such figure.
type cost struct{ seconds, allocated, peak, fuel float64 }

// A row is a job's cost at two sizes.
type row struct {
	job
	size         int
	usual, large cost
}

// measure does the usual job ten times for each large one, so that both samples are
// as long, and meet as much of the collector and of the machine's other work.
func measure(b *testing.B, j job, size int) row {
	usual, large := newTrial(b, j, size), newTrial(b, j, factor*size)
	times := 1 + int(leastSample/large.best.seconds)
	for round := range mostRounds {
		if grown := large.best.seconds / usual.best.seconds; round >= leastRounds && (grown <= allowed || grown > hopeless) {
			break
		}
		usual.sample(factor*times, round == 0)
		large.sample(times, round == 0)
	}
	return row{j, size, usual.best, large.best}
}

// A trial is a job at one size, in a lab of its own.
type trial struct {
	lab  *lab
	do   func()
	best cost
}

// newTrial takes the peak from the first go, since later ones reuse the guests' memory.
func newTrial(b *testing.B, j job, size int) *trial {
	t := &trial{lab: newLab(b)}
	t.do = j.prepare(t.lab, size)
	t.best.peak = peakDuring(func() { t.sample(1, true) })
	return t
}

func (t *trial) sample(times int, afresh bool) {
	var aside cost
	t.lab.aside = func(work func()) {
		spent := t.costOf(work)
		aside = cost{seconds: aside.seconds + spent.seconds, allocated: aside.allocated + spent.allocated, fuel: aside.fuel + spent.fuel}
	}
	runtime.GC()
	all := t.costOf(func() {
		for range times {
			t.do()
		}
	})
	keep := func(best *float64, sum float64) {
		if each := sum / float64(times); afresh || each < *best {
			*best = each
		}
	}
	keep(&t.best.seconds, all.seconds-aside.seconds)
	keep(&t.best.allocated, all.allocated-aside.allocated)
	keep(&t.best.fuel, all.fuel-aside.fuel)
}

func (t *trial) costOf(work func()) cost {
	before := t.spentSoFar()
	work()
	after := t.spentSoFar()
	return cost{seconds: after.seconds - before.seconds, allocated: after.allocated - before.allocated, fuel: after.fuel - before.fuel}
}

func (t *trial) spentSoFar() cost {
	var heap runtime.MemStats
	runtime.ReadMemStats(&heap)
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return cost{seconds: float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9, allocated: float64(heap.TotalAlloc), fuel: float64(t.lab.fuel)}
}

// peakDuring returns the most that work adds to the resident set. That counts the guests and
// SQLite, which are outside Go's heap, and leaves out pages of the program. Only Linux tells.
func peakDuring(work func()) float64 {
	debug.FreeOSMemory()
	const resetPeak = "5"
	if os.WriteFile("/proc/self/clear_refs", []byte(resetPeak), 0) != nil {
		work()
		return 0
	}
	before := statusBytes("VmRSS") - statusBytes("RssFile")
	work()
	return max(statusBytes("VmHWM")-statusBytes("RssFile")-before, leastPeak)
}

func statusBytes(field string) (bytes float64) {
	_, rest, _ := strings.Cut(string(must(os.ReadFile("/proc/self/status"))), field+":")
	must(fmt.Sscan(rest, &bytes))
	return 1024 * bytes
}
