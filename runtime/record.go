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

const maxListedGoal = 500

func (g *gate) recordStart(spec Spec, module []byte) error {
	options := &g.runtime.options
	if options.Journal == nil {
		return nil
	}
	encoded, err := abi.Encode(spec)
	if err != nil {
		return notRecorded(err)
	}
	g.writer, err = options.Journal.Begin(g.books, journal.Start{
		Run: spec.Run, Path: spec.Path, Attempt: spec.Attempt, Spec: json.RawMessage(encoded), Meter: meter.Version,
		Tenant: spec.Tenant, Task: spec.Task, Agent: spec.Agent.Manifest.Name, Module: spec.Agent.Module,
		Goal: clipped(spec.Brief.Goal, maxListedGoal),
		Time: time.Now(), Clock: g.clock, Stack: options.Stack, MaxRequest: options.MaxRequest,
	}, module)
	if err == nil {
		g.journal = options.Journal
	}
	return notRecorded(err)
}

func (g *gate) recordIntent(x *exchange, request []byte) error {
	if g.journal == nil {
		return nil
	}
	return notRecorded(g.journal.Intend(g.books, g.writer, x.seq, journal.Intent{Request: request, Fuel: x.fuel, Active: x.began}))
}

// stake comes before an effect, with the most that it can add to the request's charge.
func (g *gate) stake(x *exchange, most abi.Usage) error {
	if g.journal == nil {
		return nil
	}
	return notRecorded(g.journal.Stake(g.books, g.writer, x.seq, x.outcome.Charge.Plus(most)))
}

func (g *gate) recordOutcome(ctx context.Context, x *exchange) error {
	x.concluded, x.outcome.Fuel = true, x.machine.Fuel()-x.fuel
	if g.journal == nil {
		return nil
	}
	return notRecorded(g.journal.Conclude(ctx, g.writer, x.seq, x.outcome))
}

func (g *gate) recordEnd(report Report, exit engine.Exit, imposed bool) error {
	if g.journal == nil {
		return nil
	}
	return notRecorded(g.journal.End(g.books, g.writer, journal.Ending{
		Result: report.Result, Log: report.Log, Fuel: exit.Fuel, Active: g.watch.Used(), ActiveAbove: g.watch.UsedAbove(), Time: time.Now(),
		Imposed: imposed, Output: exit.Output,
	}))
}

func notRecorded(err error) error {
	if err != nil {
		return fmt.Errorf("write the journal: %w", err)
	}
	return nil
}
