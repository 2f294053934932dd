package engine

import (
	"context"
	"runtime"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/internal/meter"
	"github.com/airlock/airlock/runtime/internal/wasm"
)

const (
	// A slice of fuel lasts well under a millisecond.
	defaultSlice = 1 << 20
	// firstStack is part of InstanceOverhead. More is granted by doubling.
	firstStack = 128 << 10
	// InstanceOverhead is what a pool should count for an instance beside its memory.
	InstanceOverhead = 2 * firstStack
)

var meterFuncs = map[string]hostFunc{
	meter.RefuelImport: {call: func(in *Instance, _ []uint64) {
		in.must(in.Burn(0))
		in.must(in.growStack())
	}},
	meter.GrowMemoryImport: {params: "i", results: "i", call: func(in *Instance, stack []uint64) {
		bytes := int64(uint32(stack[0])) * wasm.PageSize
		// Past the module's own maximum nothing grows, so nothing may be charged to the pool.
		if size := int64(len(in.memory.bytes)) + bytes; size > in.module.declaredMax && size <= in.job.Bounds.Memory {
			bytes = 0
		}
		in.must(in.allowGrowth(bytes))
	}},
	meter.GrowTableImport: {params: "i", results: "i", call: func(in *Instance, stack []uint64) {
		// wazero grows a table by copying it, and the old copies wait for the collector.
		const copies = 8
		bytes := int64(uint32(stack[0])) * tableEntryBytes * copies
		in.must(in.allowGrowth(bytes))
		in.tableBytes += bytes
	}},
}

// Fuel returns what the guest has spent so far.
func (in *Instance) Fuel() int64 {
	// A negative counter is a charge that was refused, for work that never ran.
	return in.fuelGranted - max(int64(in.fuel.Get()), 0)
}

// Burn charges for work that the host is about to do. It also covers any debt
// that the guest's own code has run up.
func (in *Instance) Burn(units int64) error {
	left := int64(in.fuel.Get()) - units
	in.fuel.Set(uint64(left))
	if left >= 0 {
		return nil
	}
	// The end of a slice is where other guests, Go's scheduler and its
	// collector get their turn.
	if in.hasSlot && in.fuelGranted > 0 {
		in.hasSlot = in.module.engine.slots.yield(in.ctx)
		runtime.Gosched()
	}
	if in.ctx.Err() != nil {
		return context.Cause(in.ctx)
	}
	granted, err := in.job.Host.TakeFuel(-left, in.module.engine.config.slice-left)
	in.fuelGranted += granted
	in.fuel.Set(uint64(left + granted))
	return err
}

// ReturnFuel gives up the rest of the slice, and returns its size.
func (in *Instance) ReturnFuel() int64 {
	unspent := in.fuelGranted - in.Fuel()
	in.fuelGranted -= unspent
	in.fuel.Set(0)
	return unspent
}

func (in *Instance) growStack() error {
	left := int64(in.stack.Get())
	if left >= 0 {
		return nil
	}
	need := in.stackGranted - left
	if need > in.job.Bounds.Stack {
		return in.stackOverflow(need)
	}
	more := min(max(need, 2*in.stackGranted), in.job.Bounds.Stack) - in.stackGranted
	in.stackGranted += more
	in.stack.Set(uint64(left + more))
	return in.job.Host.Grow(more)
}

func (in *Instance) stackOverflow(need int64) error {
	return abi.Failf(abi.StackOverflow, "calls are nested deeper than the stack of %s allows", abi.Size(in.job.Bounds.Stack)).
		Over("stack", in.job.Bounds.Stack, 0, need)
}

func (in *Instance) memoryInUse() int64 {
	return int64(len(in.memory.bytes)) + in.tableBytes + in.pluginBytes
}

// allowGrowth traps where WebAssembly would return -1, because a guest's own
// report of running out of memory looks like any other crash.
func (in *Instance) allowGrowth(bytes int64) error {
	if used, limit := in.memoryInUse(), in.job.Bounds.Memory; used+bytes > limit {
		return abi.Failf(abi.MemoryExceeded, "the guest has %s of memory and asked for %s more, and the limit is %s",
			abi.Size(used), abi.Size(bytes), abi.Size(limit)).Over("memory", limit, used, bytes)
	}
	if err := in.Burn(hostCallFuel + bytes/8); err != nil {
		return err
	}
	return in.job.Host.Grow(bytes)
}

func (in *Instance) takeSlot() error {
	if in.hasSlot = in.module.engine.slots.take(in.ctx); in.ctx.Err() != nil {
		return context.Cause(in.ctx)
	}
	return nil
}

func (in *Instance) releaseSlot() {
	if in.hasSlot {
		in.hasSlot = false
		in.module.engine.slots.release()
	}
}
