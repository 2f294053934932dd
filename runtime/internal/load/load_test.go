package load

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/airlock/airlock/runtime/internal/level"
)

// A plan says how hard to press.
type plan struct {
	// clients each start a run as soon as their last has ended, that many rounds.
	clients, rounds int
	delay           time.Duration
	// badClients do the same with the modules that overrun, under badTimeout.
	badClients int
	badTimeout time.Duration
	initFuel   int64
	// peakSlack is what the process may keep of its first peak: Go never frees a goroutine's record,
	// nor shrinks a map. slack is what all the runs after that may add.
	peakSlack, slack level.Level
}

type figures struct {
	// held is the peak of calls that the model saw while it answered none, and free that while it took only its delay.
	held, free                      int
	perSecond                       float64
	median, p99                     time.Duration
	bad                             int64
	before, crowded, between, after level.Level
}

func BenchmarkLoad(b *testing.B) {
	for _, badClients := range []int{0, 100} {
		b.Run(map[bool]string{true: "good", false: "with-overruns"}[badClients == 0], func(b *testing.B) {
			p := plan{
				clients: 2000, rounds: 3, delay: time.Second, badClients: badClients, badTimeout: 2 * time.Second,
				peakSlack: slackOf(96, 24), slack: slackOf(32, 3),
			}
			s := newStand(b, p)
			var f figures
			for b.Loop() {
				f = s.press(p)
			}
			b.Logf("before: %v\nwith every run open: %v\nafter that: %v\nafter all: %v", f.before, f.crowded, f.between, f.after)
			for unit, value := range map[string]float64{
				"ns/op": 0, "runs/s": f.perSecond, "p50-s": f.median.Seconds(), "p99-s": f.p99.Seconds(),
				"calls-held": float64(f.held), "calls-free": float64(f.free), "overruns": float64(f.bad),
			} {
				b.ReportMetric(value, unit)
			}
		})
	}
}

func TestASmallLoadLeavesNothingBehind(t *testing.T) {
	p := plan{
		clients: 50, rounds: 2, delay: 10 * time.Millisecond, badClients: 4, badTimeout: 100 * time.Millisecond, initFuel: 2e8,
		// The race detector never returns its own memory, so only the benchmark bounds the whole.
		peakSlack: slackOf(1<<20, 8), slack: slackOf(1<<20, 3),
	}
	newStand(t, p).press(p)
}

// press fails unless every good run succeeds, the books are right, and the process returns to its level.
func (s *stand) press(p plan) (f figures) {
	// The level is that of a server that has loaded its modules and its tokenizer.
	bad := newMischief(s, p)
	s.crowd(2*tenantCount, func() {})
	s.hangUp()
	f.before = level.Measure()

	stop := bad.start()
	s.crowd(p.clients, func() { f.crowded = level.Measure() })
	if f.held = s.model.takePeak(); f.held != p.clients {
		s.t.Errorf("the model saw %d calls at once, want %d", f.held, p.clients)
	}
	stop()
	f.between = s.settle(f.before, p.peakSlack)

	stop, began := bad.start(), time.Now()
	times := s.ask(p.clients, p.rounds)
	f.perSecond = float64(len(times)) / time.Since(began).Seconds()
	f.median, f.p99, f.free, f.bad = times[len(times)/2], times[(len(times)*99+99)/100-1], s.model.takePeak(), stop()

	s.checkBooks()
	f.after = s.settle(f.between, p.slack)
	return f
}

// settle waits for the process to return to a level.
func (s *stand) settle(before, slack level.Level) level.Level {
	now, risen := level.Settle(before, slack, s.hangUp)
	for _, rise := range risen {
		s.t.Error(rise)
	}
	return now
}

// slackOf leaves mappings to the soak, since how many spare ones a module keeps is down to chance.
func slackOf(memory, heap float64) level.Level {
	return level.Level{Memory: memory, Heap: heap, Goroutines: 4, Descriptors: 16, Mappings: math.MaxInt32, Mapped: math.Inf(1)}
}

// crowd has that many runs wait on the model at once, which a server that
// finishes fewer than that in the model's delay would not do by itself.
func (s *stand) crowd(runs int, meanwhile func()) {
	full, release := s.model.hold(runs)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		s.ask(runs, 1)
	}()
	for waiting := true; waiting && !s.t.Failed(); {
		select {
		case <-full:
			meanwhile()
			waiting = false
		case <-time.After(100 * time.Millisecond):
		}
	}
	release()
	<-ended
}

// ask returns the time of each run, from its request to its result, in order.
func (s *stand) ask(clients, rounds int) []time.Duration {
	times := make([]time.Duration, clients*rounds)
	var failures atomic.Int64
	var all sync.WaitGroup
	for i := range clients {
		all.Go(func() {
			for number := i; number < len(times); number += clients {
				began := time.Now()
				if err := s.client(i).ask(s.t.Context(), int64(number)); err != nil && failures.Add(1) <= 3 {
					s.t.Errorf("a good run failed: %v", err)
				}
				times[number] = time.Since(began)
			}
		})
	}
	if all.Wait(); failures.Load() > 0 {
		s.t.Errorf("%d of %d good runs failed", failures.Load(), len(times))
	}
	slices.Sort(times)
	return times
}
