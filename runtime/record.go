package runtime

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/internal/engine"
	"github.com/airlock/airlock/runtime/internal/meter"
	"github.com/airlock/airlock/runtime/journal"
)

// A recorder writes one instance's journal. The zero value writes nothing.
type recorder struct {
	journal journal.Journal
	writer  journal.Writer
}

func beginRecording(ctx context.Context, options *Options, spec Spec, code []byte, started time.Time) (recorder, error) {
	if options.Journal == nil {
		return recorder{}, nil
	}
	encoded, err := json.Marshal(spec)
	if err != nil {
		return recorder{}, notRecorded(err)
	}
	writer, err := options.Journal.Begin(ctx, journal.Start{
		Run: spec.Run, Path: spec.Path, Spec: encoded, Meter: meter.Version,
		Tenant: spec.Tenant, Task: spec.Task, Agent: spec.Agent.Manifest.Name, Goal: clipped(spec.Brief.Goal, 500), Module: spec.Agent.Module,
		Time: started, Clock: started, Stack: options.Stack, MaxRequest: options.MaxRequest,
	}, code)
	if err != nil {
		return recorder{}, notRecorded(err)
	}
	return recorder{options.Journal, writer}, nil
}

func (r recorder) intend(ctx context.Context, x *exchange, request []byte) error {
	if r.journal == nil {
		return nil
	}
	return notRecorded(r.journal.Intend(ctx, r.writer, x.seq, journal.Intent{Request: request, Fuel: x.fuel}))
}

func (r recorder) conclude(ctx context.Context, x *exchange) error {
	x.concluded, x.outcome.Fuel = true, x.instance.Fuel()-x.fuel
	if r.journal == nil {
		return nil
	}
	return notRecorded(r.journal.Conclude(ctx, r.writer, x.seq, x.outcome))
}

func (r recorder) end(ctx context.Context, result abi.Result, exit engine.Exit, imposed bool) error {
	if r.journal == nil {
		return nil
	}
	return notRecorded(r.journal.End(ctx, r.writer, journal.Ending{Result: result, Fuel: exit.Fuel, Time: time.Now(), Imposed: imposed, Output: exit.Output}))
}

func notRecorded(err error) error {
	if err != nil {
		return fmt.Errorf("write the journal: %w", err)
	}
	return nil
}
