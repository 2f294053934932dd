package engine

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/sys"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/internal/meter"
)

// A Host supplies an instance. An error from any method ends the run with that error.
type Host interface {
	// TakeFuel grants at least need and at most want, or fails. With a failure
	// it grants what was left.
	TakeFuel(need, want int64) (int64, error)
	// Grow accounts for memory beyond [Module.StartingMemory], until the run ends.
	Grow(bytes int64) error
	// Serve answers a request. The guest is paused, and holds no execution slot.
	Serve(in *Instance, request []byte) (reply []byte, err error)
}

// Bounds are an instance's limits, in bytes.
type Bounds struct {
	Memory  int64 `json:"memory"`
	Stack   int64 `json:"stack"`
	Request int64 `json:"request"`
}

// A Job is one run of a module. With the host's replies, it decides all that the guest does.
type Job struct {
	Host   Host
	Bounds Bounds
	Seed   [32]byte
	// Start is where the guest's wall clock begins.
	Start time.Time
}

// An Exit describes the end of a run.
type Exit struct {
	// Err is nil if the guest returned. Otherwise it is an *abi.Failure, an
	// error from the Host, or the cause of the context.
	Err error
	// Fuel was spent, and Unspent was granted but not.
	Fuel, Unspent int64
	PeakMemory    int64
	// Output is the end of what the guest wrote to standard output and error.
	Output string
}

// An Instance is a running guest. It belongs to the goroutine that runs it.
type Instance struct {
	ctx    context.Context
	module *Module
	job    Job
	guest  api.Module
	memory *linearMemory
	// stop is why the host trapped the guest, kept where the guest cannot forge it.
	stop error

	fuel, stack               api.MutableGlobal
	fuelGranted, stackGranted int64
	tableBytes                int64
	hasSlot                   bool

	clock  clock
	random *rand.ChaCha8
	output tail
	reply  []byte

	// plugin is nil for a native guest, and while a module is loaded.
	plugin      *plugin
	pluginBytes int64
}

type instanceKey struct{}

var (
	anonymous = wazero.NewModuleConfig().WithName("").WithStartFunctions().WithRandSource(strings.NewReader(""))
	unwind    = sys.NewExitError(1)
)

// Run runs the module's airlock_run, or a plugin's entry, in a new instance.
func (m *Module) Run(ctx context.Context, job Job) Exit {
	in := m.newInstance(ctx, job)
	defer in.close()
	if err := in.start(); err != nil {
		return Exit{Err: err, Output: in.output.String()}
	}
	in.beginRun(job)
	var exit Exit
	if m.plugin != nil {
		exit.Err = in.runPlugin()
	} else {
		_, exit.Err = in.invoke(abi.RunExport)
	}
	exit.Fuel, exit.PeakMemory, exit.Output = in.Fuel(), in.memoryInUse(), in.output.String()
	exit.Unspent = in.fuelGranted - exit.Fuel
	return exit
}

func (m *Module) newInstance(ctx context.Context, job Job) *Instance {
	in := &Instance{module: m, job: job, tableBytes: m.tableBytes}
	in.ctx = context.WithValue(ctx, instanceKey{}, in)
	return in
}

// start brings the instance to the state in which _initialize leaves it.
func (in *Instance) start() error {
	m := in.module
	if need := m.StartingMemory(); need > in.job.Bounds.Memory {
		return abi.Failf(abi.MemoryExceeded, "the module needs %s of memory to start, and the limit is %s",
			abi.Size(need), abi.Size(in.job.Bounds.Memory)).Over("memory", in.job.Bounds.Memory, 0, need)
	}
	if err := in.takeSlot(); err != nil {
		return err
	}
	if err := in.instantiate(); err != nil {
		return err
	}
	if m.snapshot != nil {
		in.restore(m.snapshot)
		return nil
	}
	return in.initialize()
}

func (in *Instance) instantiate() (err error) {
	var from *image
	if in.module.snapshot != nil {
		from = in.module.snapshot.image
	}
	if in.memory, err = newMemory(from, in.job.Bounds.Memory, in.module.engine.config.copyMemory); err != nil {
		return abi.Failf(abi.MemoryExceeded, "the system has no room for another instance: %v", err)
	}
	allocator := experimental.MemoryAllocatorFunc(func(_, _ uint64) experimental.LinearMemory { return in.memory })
	in.guest, err = in.module.runtime.InstantiateModule(experimental.WithMemoryAllocator(in.ctx, allocator), in.module.compiled, anonymous)
	if err != nil {
		in.guest = nil
		return abi.Failf(abi.InvalidModule, "the module cannot be instantiated: %.300v", err)
	}
	in.fuel, in.stack = in.global(meter.FuelExport), in.global(meter.StackExport)
	return nil
}

func (in *Instance) global(export string) api.MutableGlobal {
	return in.guest.ExportedGlobal(export).(api.MutableGlobal)
}

// beginRun forgets what initialising cost, so that a run is the same with and
// without a snapshot.
func (in *Instance) beginRun(job Job) {
	in.clock.restart(in.Fuel(), job.Start)
	in.job, in.random, in.output = job, nil, tail{}
	in.fuel.Set(0)
	in.fuelGranted, in.stackGranted = 0, min(firstStack, job.Bounds.Stack)
	in.stack.Set(uint64(in.stackGranted))
}

// invoke calls an export, and turns a trap into its cause.
func (in *Instance) invoke(export string, args ...uint64) ([]uint64, error) {
	results, err := in.guest.ExportedFunction(export).Call(in.ctx, args...)
	switch {
	case err == nil:
		return results, nil
	case in.stop != nil:
		return nil, in.stop
	}
	// Later lines hold a trace, and after a fault in the host that is the host's.
	cause, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "wasm error: "), "\n")
	if cause == "stack overflow" {
		return nil, in.stackOverflow(in.stackGranted)
	}
	return nil, in.trapped("the guest trapped: %.200s", cause)
}

func (in *Instance) trapped(format string, args ...any) *abi.Failure {
	message := fmt.Sprintf(format, args...)
	if words := in.output.lastWords(); words != "" {
		message += fmt.Sprintf("; it wrote %q", words)
	}
	return abi.Failf(abi.Trapped, "%s", message)
}

// must traps the guest if err is not nil. Only host functions may call it,
// and code under [Instance.untilTrap].
func (in *Instance) must(err error) {
	if err != nil {
		in.stop = err
		panic(unwind)
	}
}

// bytes returns a view of guest memory, or traps.
func (in *Instance) bytes(pointer, length uint64) []byte {
	start := uint64(uint32(pointer))
	if memory := in.memory.bytes; start+length <= uint64(len(memory)) {
		return memory[start : start+length]
	}
	in.must(in.trapped("the guest passed %d bytes at address %d, outside its memory of %d bytes", length, start, len(in.memory.bytes)))
	return nil
}

func (in *Instance) close() {
	if in.guest != nil {
		_ = in.guest.Close(in.ctx)
	}
	if in.memory != nil {
		in.memory.release()
	}
	in.releaseSlot()
}

func whileInitializing(err error) error {
	if failure, ok := errors.AsType[*abi.Failure](err); ok {
		explained := *failure
		explained.Message = "while the module was initialising: " + failure.Message
		return &explained
	}
	return err
}
