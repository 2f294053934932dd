package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/pprof"
	"time"

	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/internal/benchmark/workload"
)

// A crowd is so many instances that all wait in a host call: on Airlock, for
// a model in the same process. Neither side holds a connection.
type crowd struct {
	Guest guest
	Count int
	Pool  int64
	// Pause is the time between readings, once all have arrived.
	Pause                time.Duration
	Scratch, HeapProfile string
}

// A weight is the bytes that each instance adds to a process in which one waits already.
type weight struct {
	// Settled is what remains while the model takes its time. Peak is the most that
	// was sampled on the way there, with garbage, and before Airlock packs a waiting guest.
	Settled, Peak float64
}

// weigh lets the crowd finish afterwards, and checks its outputs.
func (c crowd) weigh(ctx context.Context) (weight, error) {
	arrived, release, ended := make(chan struct{}, c.Count+1), make(chan struct{}), make(chan error, c.Count+1)
	// The bench is never closed, since the process ends with the crowd.
	do, err := c.load(ctx, &bench{scratch: c.Scratch}, func() {
		arrived <- struct{}{}
		<-release
	})
	if err != nil {
		return weight{}, err
	}
	j := newJob(workload.Input{Name: "Airlock", Wait: true})
	admit := func(more int) (settled, peak float64, _ error) {
		for range more {
			go func() { ended <- do(ctx, j) }()
		}
		var s scale
		const between = 100 * time.Millisecond
		sample, patience := time.NewTimer(between), time.After(5*time.Minute)
		for waiting := 0; waiting < more; {
			select {
			case <-arrived:
				waiting++
			case <-sample.C:
				s.read()
				sample.Reset(between)
			case err := <-ended:
				return 0, 0, cmp.Or(err, errors.New("an instance did not wait"))
			case <-patience:
				return 0, 0, fmt.Errorf("only %d of %d instances came to wait", waiting, more)
			}
		}
		settled = s.settle(c.Pause)
		return settled, s.peak, s.err
	}
	before, _, err := admit(1)
	if err != nil {
		return weight{}, err
	}
	settled, peak, err := admit(c.Count)
	if err != nil {
		return weight{}, err
	}
	err = c.profileHeap()
	close(release)
	for range c.Count + 1 {
		err = cmp.Or(err, <-ended)
	}
	return weight{(settled - before) / float64(c.Count), (peak - before) / float64(c.Count)}, err
}

func (c crowd) load(ctx context.Context, b *bench, wait func()) (func(context.Context, job) error, error) {
	if c.Guest == extismGuest {
		p, err := b.loadPlugin(ctx, runtime.Defaults().Limits.Timeout, wait)
		return p.do, err
	}
	a, err := b.load(ctx, c.Guest, runtime.Options{Model: waitingModel{wait}, Pool: c.Pool})
	return a.do, err
}

func (c crowd) profileHeap() error {
	if c.HeapProfile == "" {
		return nil
	}
	var profile bytes.Buffer
	return errors.Join(pprof.WriteHeapProfile(&profile), os.WriteFile(c.HeapProfile, profile.Bytes(), 0o600))
}

type waitingModel struct{ wait func() }

func (waitingModel) Name() string { return modelName }

func (m waitingModel) Complete(context.Context, host.Prompt) (host.Completion, error) {
	m.wait()
	return host.Completion{}, nil
}
