package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"runtime/pprof"
	"strings"
	"time"

	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/internal/benchmark/workload"
)

// A crowd is so many instances that all wait in a host call: on Airlock, for
// a model in the same process. Neither side holds a connection.
type crowd struct {
	Guest                guest
	Count                int
	Pool                 int64
	Scratch, HeapProfile string
}

// weigh returns the bytes that each instance adds to a process in which one waits already.
// It then lets them all finish, and checks their outputs.
func (c crowd) weigh(ctx context.Context) (float64, error) {
	arrived, release, ended := make(chan struct{}, c.Count+1), make(chan struct{}), make(chan error, c.Count+1)
	do, err := c.load(ctx, func() {
		arrived <- struct{}{}
		<-release
	})
	if err != nil {
		return 0, err
	}
	j := newJob(workload.Input{Name: "Airlock", Wait: true})
	sizeWith := func(more int) (float64, error) {
		for range more {
			go func() { ended <- do(ctx, j) }()
		}
		for waiting := range more {
			select {
			case <-arrived:
			case err := <-ended:
				return 0, cmp.Or(err, errors.New("an instance did not wait"))
			case <-time.After(time.Minute):
				return 0, fmt.Errorf("only %d of %d instances came to wait", waiting, more)
			}
		}
		debug.FreeOSMemory()
		debug.FreeOSMemory() // for what finalizers and pools held on to
		return proportionalSetSize()
	}
	before, err := sizeWith(1)
	if err != nil {
		return 0, err
	}
	after, err := sizeWith(c.Count)
	if err != nil {
		return 0, err
	}
	err = c.profileHeap()
	close(release)
	for range c.Count + 1 {
		err = cmp.Or(err, <-ended)
	}
	return (after - before) / float64(c.Count), err
}

// load closes nothing, since the process ends with the crowd.
func (c crowd) load(ctx context.Context, wait func()) (func(context.Context, job) error, error) {
	b := &bench{scratch: c.Scratch}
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

// proportionalSetSize is in bytes. The resident size would count a shared page again for each instance.
func proportionalSetSize() (float64, error) {
	text, err := os.ReadFile("/proc/self/smaps_rollup")
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(text), "\nPss:")
	var kib float64
	_, err = fmt.Sscan(rest, &kib)
	return kib * 1024, err
}
