package main

import (
	"context"
	"time"

	"github.com/airlock/airlock/runtime/internal/benchmark/workload"
)

// wholeRun times a new instance, one JSON round trip and its close. Every side has compiled before.
func wholeRun(ctx context.Context, b *bench) ([]row, error) {
	const what = "A whole run of a small Go agent"
	greet := newJob(workload.Input{Name: "Airlock"})
	many, few := b.size(2000, 2), b.size(50, 2)
	airlock := b.onAirlock(ctx, airlockGuest, greet, many)
	guarded := b.onExtism(ctx, "Extism with a timeout", time.Minute, greet, few)
	unguarded := b.onExtism(ctx, "Extism, no guard", 0, greet, few)
	setup := wasmtimeSetup{Fuel: true, Input: string(greet.input)}
	wasmtime := b.onWasmtime(ctx, "Wasmtime with fuel", wasmtimeGuest, setup, greet, b.size(200, 2))
	python := b.onWasmtime(ctx, "Its Python calls, on an empty guest", "", setup, job{want: greet.input}, b.size(200, 2))
	err := b.race(ctx, airlock, guarded, unguarded, wasmtime, python)
	// Go collects garbage on another core, where the clock misses it.
	const cost = "The same, in CPU time"
	return []row{
		{what, airlock, guarded, faster, 50},
		{what, airlock, unguarded, faster, 15},
		{what, airlock, wasmtime, faster, 0},
		{what, wasmtime, python, theTime, 0},
		{cost, airlock.inCPUTime(many), guarded.inCPUTime(few), faster, 0},
		{cost, airlock.inCPUTime(many), unguarded.inCPUTime(few), faster, 0},
	}, err
}
