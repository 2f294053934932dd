package main

import "context"

// wasmtimeSetup is what peers/on_wasmtime.py prepares from.
type wasmtimeSetup struct {
	// Module is a file. Without one, the guest is empty and returns its input.
	Module string `json:"module"`
	Fuel   bool   `json:"fuel"`
	// Brief has an agent's airlock_run timed, and Input a whole run of wasmtimeguest.
	Brief string `json:"brief"`
	Input string `json:"input"`
}

func (b *bench) onWasmtime(ctx context.Context, name string, g guest, setup wasmtimeSetup, j job, runs int) *contender {
	return peer(name, func() (_ trial, err error) {
		if g != "" {
			if setup.Module, err = b.moduleFile(ctx, g); err != nil {
				return nil, err
			}
		}
		return pythonPeer{"on_wasmtime.py", setup}.start(ctx, b, j, runs)
	})
}
