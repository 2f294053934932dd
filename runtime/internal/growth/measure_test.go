//go:build unix

package growth

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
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
	// A job gets further rounds while its ratio of time is over, since noise only ever adds.
	leastRounds, mostRounds = 2, 5
	// hopeless is a ratio of time that no noise explains.
	hopeless = 2 * allowed
)

// A cost is that of doing a job once. Zero means that there is no such figure.
type cost struct{ seconds, allocated, peak, fuel float64 }

func (c cost) minus(other cost) cost {
	return cost{seconds: c.seconds - other.seconds, allocated: c.allocated - other.allocated, fuel: c.fuel - other.fuel}
}

// A row is a job's cost at two sizes.
type row struct {
	job
	size         int
	usual, large cost
}

// measure takes memory and fuel from a job's first go, since later ones reuse the guests' pages
// and pooled buffers. For time it does the usual job ten times for each large one, so that both
// samples are as long, and meet as much of the collector and of the machine's other work.
func measure(b *testing.B, j job, size int) row {
	usual, large := newTrial(b, j, size), newTrial(b, j, factor*size)
	r := row{j, size, usual.first, large.first}
	times := 1 + int(leastSample/r.large.seconds)
	var usualTimes, largeTimes []float64
	for round := 1; round <= mostRounds; round++ {
		usualTimes, largeTimes = append(usualTimes, usual.secondsEach(factor*times)), append(largeTimes, large.secondsEach(times))
		r.usual.seconds, r.large.seconds = slices.Min(usualTimes), slices.Min(largeTimes)
		if grown := r.large.seconds / r.usual.seconds; round >= leastRounds && (grown <= allowed || grown > hopeless) {
			break
		}
	}
	return r
}

// A trial is a job at one size, in a lab of its own.
type trial struct {
	lab   *lab
	do    func()
	first cost
	// aside is the sum of all work that was left out.
	aside cost
}

func newTrial(b testing.TB, j job, size int) *trial {
	t := &trial{lab: newLab(b)}
	t.do = j.prepare(t.lab, size)
	t.lab.aside = func(work func()) {
		before := t.spentSoFar()
		work()
		t.aside = t.aside.minus(before.minus(t.spentSoFar()))
	}
	// It takes two collections to empty a sync.Pool.
	runtime.GC()
	debug.FreeOSMemory()
	peak := peakDuring(func() { t.first = t.costOf(1) })
	t.first.peak = peak
	return t
}

func (t *trial) secondsEach(times int) float64 {
	runtime.GC()
	return t.costOf(times).seconds / float64(times)
}

func (t *trial) costOf(times int) cost {
	before := t.spentSoFar()
	for range times {
		t.do()
	}
	return t.spentSoFar().minus(before)
}

func (t *trial) spentSoFar() cost {
	var heap runtime.MemStats
	runtime.ReadMemStats(&heap)
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	seconds := float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
	return cost{seconds: seconds, allocated: float64(heap.TotalAlloc), fuel: float64(t.lab.fuel)}.minus(t.aside)
}

// peakDuring returns the most that work adds to the resident set. That counts the guests and
// SQLite, which are outside Go's heap, and leaves out pages of the program. Only Linux tells.
func peakDuring(work func()) float64 {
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
