//go:build unix

package growth

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"

	"github.com/airlock/airlock/internal/tokens"
)

const (
	factor = 10
	// allowed is how many times the cost of the usual size that the larger may have.
	allowed = 12
)

var scale = flag.Float64("scale", 1, "multiplies the usual size of each job")

// A job is something that the product does, at any size.
type job struct {
	name  string
	usual int
	// unit says what the size counts, and what stays the same.
	unit string
	// prepare sets the job up, and returns the part that is measured. That fails
	// the benchmark unless all the work was done, and can be called again and again.
	prepare func(l *lab, size int) (do func())
}

// BenchmarkGrowth prints how each job's costs grow. With -short it only does each job once, at a small size.
func BenchmarkGrowth(b *testing.B) {
	cacheDir = b.TempDir()
	tokens.NewCounter(instantName, false).Load()
	var rows []row
	for _, j := range slices.Concat(moduleJobs, messageJobs, modelJobs, childJobs, toolJobs, fileJobs, storeJobs, agentJobs) {
		b.Run(j.name, func(b *testing.B) {
			var measured row
			for b.Loop() {
				if testing.Short() {
					j.prepare(newLab(b), max(j.usual/20, 2))()
				} else {
					measured = measure(b, j, max(int(float64(j.usual)**scale), 2))
				}
			}
			if !testing.Short() {
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(measured.large.seconds/measured.usual.seconds, "x-time")
				rows = append(rows, measured)
			}
		})
	}
	if len(rows) > 0 {
		printTable(rows)
	}
}

func printTable(rows []row) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "\njob\ttime\tallocated\tpeak\tfuel\tms\tpeak MiB\tusual size")
	var over []string
	for _, r := range rows {
		ratios := strings.Join([]string{
			ratio(r.usual.seconds, r.large.seconds), ratio(r.usual.allocated, r.large.allocated),
			ratio(r.usual.peak, r.large.peak), ratio(r.usual.fuel, r.large.fuel),
		}, "\t")
		if strings.Contains(ratios, overMark) {
			over = append(over, r.name)
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\t%.1f, %.0f\t%.0f, %.0f\t%d %s\n", r.name, ratios,
			1000*r.usual.seconds, 1000*r.large.seconds, r.usual.peak/mebibyte, r.large.peak/mebibyte, r.size, r.unit)
	}
	_ = table.Flush()
	fmt.Printf("\nOver %d times (%s): %d of %d jobs %v\n", allowed, overMark, len(over), len(rows), over)
}

const overMark = "!"

func ratio(usual, large float64) string {
	switch {
	case usual == 0:
		return "-"
	case large > allowed*usual:
		return fmt.Sprintf("%.1f %s", large/usual, overMark)
	}
	return fmt.Sprintf("%.1f", large/usual)
}
