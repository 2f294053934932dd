package soak

import (
	"fmt"
	"runtime/pprof"
	"testing"
	"time"

	"github.com/airlock/airlock/runtime/internal/level"
)

// A chart prints each level as it is measured. Sizes are in MiB.
type chart struct {
	t      *testing.T
	server *server
	began  time.Time
}

func newChart(t *testing.T, server *server) chart {
	_, _ = fmt.Fprintln(t.Output(), "              seconds  goroutines  descriptors  mappings   mapped  pool's room    heap     PSS")
	return chart{t, server, time.Now()}
}

// settle waits for the process to return to a level, and adds the one that it reached.
func (c chart) settle(name string, before, slack level.Level, open *rig) level.Level {
	now, risen := level.Settle(before, slack, c.server.closeIdle)
	for _, rise := range risen {
		c.t.Errorf("%s: %s", name, rise)
	}
	if now.Goroutines > before.Goroutines {
		_ = pprof.Lookup("goroutine").WriteTo(c.t.Output(), 1)
	}
	return c.add(name, now, open)
}

func (c chart) add(name string, l level.Level, open *rig) level.Level {
	room := "-"
	if open != nil {
		room = fmt.Sprintf("%.2f", float64(open.Room())/(1<<20))
	}
	_, _ = fmt.Fprintf(c.t.Output(), "%-12s %8.0f %11d %12d %9d %8.2f %12s %7.2f %7.1f\n",
		name, time.Since(c.began).Seconds(), l.Goroutines, l.Descriptors, l.Mappings, l.Mapped, room, l.Heap, l.Memory)
	return l
}
