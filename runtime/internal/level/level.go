// Package level measures what the process holds, for tests that look for leaks.
package level

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"
)

// A Level is what the process holds. Sizes are in MiB.
type Level struct {
	Goroutines int
	// Heap is what is alive on Go's heap.
	Heap float64

	// The rest are 0 unless [HasProc].
	Descriptors int
	// Mappings are those of files, of machine code and of guests' memory, and not those of Go's heap
	// or of threads. The kernel joins neighbours that are alike, so only Mapped, their size, shows some.
	Mappings int
	Mapped   float64
	// Memory is the proportional set size, which counts guests' and SQLite's too.
	Memory float64
}

const mapsFile = "/proc/self/smaps"

// HasProc reports whether the system describes a process as Linux does.
func HasProc() bool {
	_, err := os.Stat(mapsFile)
	return err == nil
}

// Measure collects the garbage, and returns what is left.
func Measure() (l Level) {
	// A pool lets go at the second collection, and what a finalizer held is freed at the one after it ran.
	for range 3 {
		debug.FreeOSMemory()
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	l.Goroutines, l.Heap = runtime.NumGoroutine(), float64(stats.HeapAlloc)/(1<<20)
	open, _ := os.ReadDir("/proc/self/fd")
	l.Descriptors = len(open)
	maps, _ := os.ReadFile(mapsFile)
	l.addMappings(string(maps))
	return l
}

// addMappings reads a heading for each mapping, and then its figures, of which the flags come last.
func (l *Level) addMappings(maps string) {
	var ofFile bool
	var size float64
	for line := range strings.Lines(maps) {
		switch fields := strings.Fields(line); {
		case !strings.HasSuffix(fields[0], ":"):
			ofFile = fields[4] != "0"
		case fields[0] == "Size:":
			size = mebibytes(fields[1])
		case fields[0] == "Pss:":
			l.Memory += mebibytes(fields[1])
		case fields[0] == "VmFlags:":
			// Only a guest's memory has both no swap reserved and no huge pages.
			if has := func(flag string) bool { return slices.Contains(fields, flag) }; ofFile || has("ex") || has("nr") && has("nh") {
				l.Mappings++
				l.Mapped += size
			}
		}
	}
}

func mebibytes(kibibytes string) (size float64) {
	_, _ = fmt.Sscan(kibibytes, &size)
	return size / (1 << 10)
}

// Above names what has risen from before by more than slack.
func (l Level) Above(before, slack Level) (risen []string) {
	check := func(name string, is, was, slack float64) {
		if is > was+slack {
			risen = append(risen, fmt.Sprintf("%s rose from %.6g to %.6g, which is more than %g", name, was, is, slack))
		}
	}
	check("goroutines", float64(l.Goroutines), float64(before.Goroutines), float64(slack.Goroutines))
	check("descriptors", float64(l.Descriptors), float64(before.Descriptors), float64(slack.Descriptors))
	check("mappings", float64(l.Mappings), float64(before.Mappings), float64(slack.Mappings))
	check("mapped MiB", l.Mapped, before.Mapped, slack.Mapped)
	check("the heap's MiB", l.Heap, before.Heap, slack.Heap)
	check("the memory's MiB", l.Memory, before.Memory, slack.Memory)
	return risen
}

// Settle calls tidy and measures until nothing is [Level.Above] before, or half a minute has passed.
func Settle(before, slack Level, tidy func()) (now Level, risen []string) {
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		tidy()
		now = Measure()
		if risen = now.Above(before, slack); risen == nil || time.Now().After(deadline) {
			return now, risen
		}
	}
}

func (l Level) String() string {
	return fmt.Sprintf("%.0f MiB, of which %.1f are Go's heap, %d goroutines, %d descriptors and %d mappings", l.Memory, l.Heap, l.Goroutines, l.Descriptors, l.Mappings)
}
