package main

import (
	"slices"

	"github.com/airlock/airlock/cmd/airlock/internal/settings"
	"github.com/airlock/airlock/runtime/cluster"
	"github.com/airlock/airlock/runtime/store"
)

// An outfit opens the models and the tools of a runtime, for one run or for a service.
type outfit struct {
	environment
	models *modelFlags
	// notice tells the operator what does not stop the command.
	notice func(format string, args ...any)

	// store is nil if nothing is recorded.
	store   store.Store
	secrets settings.Secrets
	closers []func() error
	// These are nil without --temporal.
	cluster   *cluster.Cluster
	clustered *cluster.Runtime
}

func (o *outfit) close() {
	for _, closeOne := range slices.Backward(o.closers) {
		if err := closeOne(); err != nil {
			o.notice("while closing: %v", err)
		}
	}
	o.closers = nil
}
