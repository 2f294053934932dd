package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"
)

// A bench is where one measure is taken.
type bench struct {
	settings
	// scratch is a folder that lasts as long as the command.
	scratch string
	// noWarmUp is for turns that leave nothing behind for the next.
	noWarmUp bool
	cleanups []func()
}

// A trial does a contender's work once, checks the outcome, and returns seconds or bytes.
type trial func(context.Context) (float64, error)

// per divides a trial's figure among so many parts.
func (t trial) per(parts int) trial {
	return func(ctx context.Context) (float64, error) {
		figure, err := t(ctx)
		return figure / float64(parts), err
	}
}

// A contender is one side of a comparison.
type contender struct {
	name string
	peer bool
	// prepare does what is not measured, such as compiling.
	prepare func() (trial, error)

	// figures has one for each round, unless the contender was skipped.
	figures []float64
	skipped skip
	// cpuSeconds is what this process spent in each round's turn, on all cores.
	cpuSeconds []float64
}

// inCPUTime is the contender after its race, by the CPU time of each of a turn's runs.
func (c *contender) inCPUTime(runs int) *contender {
	twin := &contender{name: c.name, skipped: c.skipped}
	if processTime() == 0 {
		twin.skipped = "it needs a Unix system"
	}
	for _, seconds := range c.cpuSeconds {
		twin.figures = append(twin.figures, seconds/float64(runs))
	}
	return twin
}

// A skip is the reason why a contender cannot take part on this machine.
type skip string

func (s skip) Error() string { return string(s) }

func ours(name string, prepare func() (trial, error)) *contender {
	return &contender{name: name, prepare: prepare}
}

func peer(name string, prepare func() (trial, error)) *contender {
	return &contender{name: name, prepare: prepare, peer: true}
}

// race fills in the contenders' figures. They take turns, so that a busy machine
// slows them alike, and each round starts with the next of them.
func (b *bench) race(ctx context.Context, contenders ...*contender) (err error) {
	trials := map[*contender]trial{}
	for _, c := range contenders {
		if trials[c], err = b.warmUp(ctx, c); err != nil && !errors.As(err, &c.skipped) {
			return fmt.Errorf("%s: %w", c.name, err)
		}
	}
	contenders = slices.DeleteFunc(slices.Clone(contenders), func(c *contender) bool { return c.skipped != "" })
	if err := b.startProfile(); err != nil {
		return err
	}
	defer pprof.StopCPUProfile()
	for round := range b.rounds {
		for turn := range contenders {
			c := contenders[(round+turn)%len(contenders)]
			runtime.GC() // Nobody pays for another's garbage.
			before := processTime()
			pprof.Do(ctx, pprof.Labels("contender", c.name), func(ctx context.Context) {
				var figure float64
				figure, err = trials[c](ctx)
				c.figures = append(c.figures, figure)
			})
			c.cpuSeconds = append(c.cpuSeconds, (processTime() - before).Seconds())
			if err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
		}
	}
	return nil
}

// warmUp prepares a contender, and gives it one turn that does not count.
func (b *bench) warmUp(ctx context.Context, c *contender) (trial, error) {
	if c.peer && b.alone {
		return nil, skip("the peers are left out")
	}
	try, err := c.prepare()
	if err == nil && !b.smoke && !b.noWarmUp {
		_, err = try(ctx)
	}
	return try, err
}

func (b *bench) startProfile() error {
	if b.cpuProfile == "" {
		return nil
	}
	file, err := os.Create(b.cpuProfile)
	if err != nil {
		return err
	}
	b.onClose(func() { _ = file.Close() })
	return pprof.StartCPUProfile(file)
}

// size picks an amount of work.
func (b *bench) size(full, smoke int) int {
	if b.smoke {
		return smoke
	}
	return full
}

var started = time.Now()

// now is in seconds, from an arbitrary start.
func (b *bench) now() float64 {
	if b.cpuTime {
		return processTime().Seconds()
	}
	return time.Since(started).Seconds()
}

// meanTime is a trial of so many runs, one after another.
func (b *bench) meanTime(runs int, run func(context.Context) error) trial {
	return func(ctx context.Context) (float64, error) {
		began := b.now()
		for range runs {
			if err := run(ctx); err != nil {
				return 0, err
			}
		}
		return (b.now() - began) / float64(runs), nil
	}
}

func (b *bench) onClose(cleanup func()) { b.cleanups = append(b.cleanups, cleanup) }

func (b *bench) close() {
	for _, cleanup := range slices.Backward(b.cleanups) {
		cleanup()
	}
}
