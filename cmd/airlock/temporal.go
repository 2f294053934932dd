package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/cluster"
	"github.com/airlock/airlock/runtime/store/postgres"
)

const temporalHelp = "run on the workers of the Temporal server at `ADDRESS`, with a PostgreSQL store"

// joinCluster needs the store open. Runtimes that are made afterwards are the cluster's.
func (o *outfit) joinCluster(ctx context.Context, address string, logger *slog.Logger) (err error) {
	shared, isShared := o.store.(*postgres.Store)
	if !isShared {
		return errors.New("--temporal needs a store that all workers reach: give --store postgres://…, or set AIRLOCK_STORE")
	}
	set := o.settings.Temporal
	options := cluster.Options{
		Address: address, Namespace: set.Namespace, Queue: set.Queue, APIKey: os.Getenv(set.APIKeyEnv),
		Store: shared, Heartbeat: set.Heartbeat.Duration, Patience: set.Patience.Duration, Logger: logger,
	}
	if set.APIKeyEnv != "" && options.APIKey == "" {
		return fmt.Errorf("temporal.api_key_env names the variable %s, which is not set", set.APIKeyEnv)
	}
	if options.TLS, err = set.TLSConfig(); err != nil {
		return err
	}
	if o.cluster, err = cluster.Connect(ctx, options); err == nil {
		o.closers = append(o.closers, o.cluster.Close)
	}
	return err
}

// newRuntime makes the cluster's, if the command has joined one.
func (o *outfit) newRuntime(options runtime.Options) (*runtime.Runtime, error) {
	if o.cluster == nil {
		return o.home.newRuntime(options, o.notices)
	}
	return o.home.withCache(options, o.notices, func(options runtime.Options) (_ *runtime.Runtime, err error) {
		if o.clustered, err = o.cluster.NewRuntime(options); err != nil {
			return nil, err
		}
		return o.clustered.Runtime, nil
	})
}
