package runtime

import (
	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/internal/engine"
)

// Check finds what is wrong with a run's grants, limits or brief, and starts nothing. It is
// for a service that accepts a run before it begins. room is what the run's root will
// take of [Runtime.Room] at its start, as far as this runtime has its module loaded.
func (r *Runtime) Check(agent abi.Agent, brief abi.Brief, options RunOptions) (room int64, err error) {
	spec, err := r.newRun(agent, brief, options)
	if err == nil {
		err = r.checkRoot(spec)
	}
	if err != nil {
		return 0, err
	}
	if room, err = checkBrief(spec, r.options); err != nil {
		return 0, err
	}
	if module, loaded := r.engine.Acquire(agent.Module); loaded {
		defer r.engine.Release(agent.Module)
		room += min(module.StartingMemory(), spec.effectiveLimits().Memory)
	}
	return room + engine.InstanceOverhead, nil
}
