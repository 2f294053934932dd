package engine

import (
	"context"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/internal/wasm"
)

// initTime is the wall clock during initialisation, whose seed is zero.
var initTime = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// A snapshot is the state in which initialisation leaves a module.
type snapshot struct {
	image   *image
	globals []uint64
	clock   clock
}

// prepare initialises the module once, which also proves that it can be.
func (m *Module) prepare(ctx context.Context, capture bool) error {
	config := m.engine.config
	ctx, cancel := context.WithTimeoutCause(ctx, config.InitTimeout, Timeout(config.InitTimeout))
	defer cancel()
	in := m.newInstance(ctx, Job{Bounds: config.Init})
	defer in.close()
	if err := in.start(); err != nil {
		return err
	}
	if !capture {
		m.initGrowth = in.memoryInUse() - m.StartingMemory()
		return nil
	}
	m.initialMemory, m.data = int64(len(in.memory.bytes)), nil
	m.snapshot = &snapshot{image: newImage(in.memory.bytes, config.copyMemory), clock: in.clock}
	m.snapshot.clock.restart(in.Fuel(), initTime)
	for _, export := range m.globals {
		m.snapshot.globals = append(m.snapshot.globals, in.global(export).Get())
	}
	return nil
}

// initialize runs the start function and _initialize, the same way every time.
func (in *Instance) initialize() error {
	config := in.module.engine.config
	for _, segment := range in.module.data {
		copy(in.memory.bytes[segment.Offset:], segment.Bytes)
	}
	in.clock = clock{monotonic: time.Second} // Go's runtime takes a zero for a fault
	in.beginRun(Job{
		Host:   &initHost{limit: config.InitFuel},
		Bounds: Bounds{Memory: in.job.Bounds.Memory, Stack: config.Init.Stack, Request: config.Init.Request},
		Start:  initTime,
	})
	for _, export := range in.module.initializers {
		if _, err := in.invoke(export, initArgs[export]...); err != nil {
			return whileInitializing(err)
		}
	}
	return nil
}

func (in *Instance) restore(s *snapshot) {
	// The pages are there already: this only tells wazero.
	if pages := (len(s.image.bytes) - len(in.memory.bytes)) / wasm.PageSize; pages > 0 {
		in.guest.Memory().Grow(uint32(pages))
	}
	for i, export := range in.module.globals {
		in.global(export).Set(s.globals[i])
	}
	in.clock = s.clock
}

// initHost serves initialisation, which belongs to no run and has no ledger.
type initHost struct{ limit, granted int64 }

func (h *initHost) TakeFuel(need, want int64) (int64, error) {
	grant := min(want, h.limit-h.granted)
	if h.granted += grant; grant < need {
		return grant, abi.Failf(abi.FuelExhausted, "all %d units of fuel are spent", h.limit).Over("init-fuel", h.limit, h.limit, need-grant)
	}
	return grant, nil
}

func (*initHost) Grow(int64) error { return nil }

func (*initHost) Serve(*Instance, []byte) ([]byte, error) {
	return nil, abi.Failf(abi.InvalidModule, "the guest made a request, which it may do only from %s", abi.RunExport)
}
