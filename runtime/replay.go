package runtime

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/internal/engine"
	"github.com/airlock/airlock/runtime/internal/meter"
	"github.com/airlock/airlock/runtime/journal"
)

// A Divergence is the first point at which a replay differs from its journal.
type Divergence struct {
	Path string
	// Seq is the number of the instance's requests that were the same.
	Seq        int
	Difference string
}

func (d *Divergence) Error() string {
	return fmt.Sprintf("instance %s differs from the journal at request %d: %s", d.Path, d.Seq, d.Difference)
}

// Replay runs every instance of a journalled run again, with no model, tool or
// ledger. If each makes the same requests, burns the same fuel and ends the same
// way, it returns the run's result. If not, the error is a [*Divergence]. The
// run's modules must be loaded.
func (r *Runtime) Replay(ctx context.Context, runID string) (abi.Result, error) {
	if r.options.Journal == nil {
		return abi.Result{}, errors.New("the runtime has no journal to replay from")
	}
	ctx, leave, err := r.enter(ctx)
	if err != nil {
		return abi.Result{}, err
	}
	defer leave()
	instances, err := r.options.Journal.Records(ctx, runID)
	if err != nil {
		return abi.Result{}, fmt.Errorf("read the run %q: %w", runID, err)
	}
	if len(instances) == 0 || instances[0].Start.Path != rootPath {
		return abi.Result{}, fmt.Errorf("the journal of the run %q has no root", runID)
	}
	// A parent's journal holds its children's results, so each instance replays alone.
	for _, instance := range instances {
		if err := r.replay(ctx, instance); err != nil {
			return abi.Result{}, err
		}
	}
	return instances[0].Ending.Result, nil
}

func (r *Runtime) replay(ctx context.Context, recorded journal.Record) error {
	start := recorded.Start
	var spec Spec
	if err := json.Unmarshal(start.Spec, &spec); err != nil {
		return fmt.Errorf("the journal of instance %s is damaged: %w", start.Path, err)
	}
	if recorded.Ending == nil {
		return fmt.Errorf("instance %s has not ended", start.Path)
	}
	if start.Meter != meter.Version {
		return fmt.Errorf("instance %s ran under version %d of the fuel schedule, and this is version %d", start.Path, start.Meter, meter.Version)
	}
	module, loaded := r.engine.Acquire(spec.Agent.Module)
	if !loaded {
		return fmt.Errorf("instance %s needs the module %s, which is not loaded", start.Path, spec.Agent.Module)
	}
	defer r.engine.Release(spec.Agent.Module)

	memory := spec.effectiveLimits().Memory
	lease, err := r.pool.Admit(ctx, min(module.StartingMemory(), memory)+engine.InstanceOverhead, false)
	if err != nil {
		return err
	}
	defer lease.Release()
	player := &player{recorded: recorded, grow: lease.Grow}
	for frame, err := range r.options.Journal.Frames(ctx, recorded.Writer) {
		if err != nil {
			return err
		}
		player.frames = append(player.frames, frame)
	}
	exit := module.Run(ctx, engine.Job{
		Host: player, Seed: spec.Seed, Start: start.Time,
		Bounds: engine.Bounds{Memory: memory, Stack: start.Stack, Request: start.MaxRequest},
	})
	if err := cmp.Or(context.Cause(ctx), player.fault); err != nil {
		return err
	}
	return player.compareEnding(exit)
}

// A player is a host that answers from a journal.
type player struct {
	recorded journal.Record
	frames   []journal.Frame
	grow     func(int64) error
	seq      int
	granted  int64
	// fault is a divergence, or what kept the replay from going on.
	fault error
}

var errRecordingEnds = errors.New("the recording ends here")

func (p *player) differs(format string, args ...any) error {
	p.fault = &Divergence{Path: p.recorded.Start.Path, Seq: p.seq, Difference: fmt.Sprintf(format, args...)}
	return p.fault
}

// TakeFuel grants what the recorded instance burnt and no more, which stops the
// replay where a cancel, a deadline or a budget stopped the run.
func (p *player) TakeFuel(need, want int64) (int64, error) {
	grant := min(want, p.recorded.Ending.Fuel-p.granted)
	if p.granted += grant; grant < need {
		return grant, errRecordingEnds
	}
	return grant, nil
}

func (p *player) Grow(bytes int64) error {
	p.fault = p.grow(bytes)
	return p.fault
}

func (p *player) Serve(in *engine.Instance, request []byte) ([]byte, error) {
	if p.seq == len(p.frames) {
		return nil, errRecordingEnds
	}
	frame := p.frames[p.seq]
	if want := frame.Intent.Request; !bytes.Equal(request, want) {
		same := 0
		for same < min(len(request), len(want)) && request[same] == want[same] {
			same++
		}
		from := max(same-20, 0)
		return nil, p.differs("from byte %d the request has %.80q, and the journal %.80q", from, request[from:], want[from:])
	}
	if fuel := in.Fuel(); fuel != frame.Intent.Fuel {
		return nil, p.differs("the request comes after %d units of fuel, and in the journal after %d", fuel, frame.Intent.Fuel)
	}
	p.seq++
	if frame.Outcome == nil {
		// The host stopped in the middle of this request, at the instance's last unit of fuel.
		return nil, cmp.Or(in.Burn(p.recorded.Ending.Fuel-in.Fuel()), errRecordingEnds)
	}
	if err := in.Burn(max(frame.Outcome.Fuel, 0)); err != nil || frame.Outcome.Reply == nil {
		return nil, errRecordingEnds
	}
	in.AdvanceClock(frame.Outcome.Elapsed)
	return frame.Outcome.Reply, nil
}

func (p *player) compareEnding(exit engine.Exit) error {
	ending := p.recorded.Ending
	if p.seq < len(p.frames) {
		return p.differs("the guest ends where the journal has the request %.80q", p.frames[p.seq].Intent.Request)
	}
	if exit.Fuel != ending.Fuel {
		return p.differs("the guest ends after %d units of fuel, and in the journal after %d", exit.Fuel, ending.Fuel)
	}
	if ending.Imposed {
		return nil
	}
	if got, want := asFailure(cmp.Or[error](exit.Err, errNoResult)), ending.Result.Failure; want == nil || *got != *want {
		return p.differs("the guest ends with %q, and in the journal with %q", got, want)
	}
	return nil
}
