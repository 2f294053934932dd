package main

import (
	"context"

	"github.com/airlock/airlock/runtime/internal/benchmark/workload"
)

func goCode(ctx context.Context, b *bench) ([]row, error) {
	return guestCode(ctx, b, "Go code: JSON and sorting", airlockGuest, workload.Input{Records: b.size(20_000, 200)}, 1.10)
}

func rustCode(ctx context.Context, b *bench) ([]row, error) {
	return guestCode(ctx, b, "Rust code: JSON and sorting", rustGuest, workload.Input{Records: b.size(100_000, 200)}, 1.25)
}

func numericCode(ctx context.Context, b *bench) ([]row, error) {
	return guestCode(ctx, b, "A tight loop: multiplying matrices", rustGuest, workload.Input{Matrix: b.size(600, 20)}, 0)
}

// guestCode gives every engine the same module. Airlock's side is its whole Run, and a peer's only the call.
func guestCode(ctx context.Context, b *bench, what string, g guest, in workload.Input, target float64) ([]row, error) {
	j := newJob(in)
	airlock, plain := b.onAirlock(ctx, g, j, 1), b.onWazero(ctx, g, j)
	fuelled := b.onWasmtime(ctx, "Wasmtime with fuel", g, wasmtimeSetup{Fuel: true, Brief: string(j.briefReply())}, j, 1)
	free := b.onWasmtime(ctx, "Wasmtime, no fuel", g, wasmtimeSetup{Brief: string(j.briefReply())}, j, 1)
	return []row{
		{what, airlock, plain, theTime, target},
		{what, airlock, fuelled, theTime, 0},
		{what, fuelled, free, theTime, 0},
	}, b.race(ctx, airlock, plain, fuelled, free)
}
