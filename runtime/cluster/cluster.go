// Package cluster runs agents on workers in other processes. Temporal queues each
// instance, and retries it if its worker dies. All else is in a PostgreSQL store.
//
// [Connect], and make a runtime with [Cluster.NewRuntime]. Its Run and Resume then wait
// while workers do the work, and its [Runtime.Work] makes this process one of them.
// docs/cluster.md is the manual.
package cluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/feed"
	"github.com/airlock/airlock/runtime/internal/coordination"
	"github.com/airlock/airlock/runtime/store/postgres"
)

const defaultHeartbeat, defaultPatience = 10 * time.Second, 30 * time.Second

// Options say where a cluster's two servers are. All of its processes need the same
// namespace, queue and store.
type Options struct {
	// Address is Temporal's host and port.
	Address string
	// Namespace is "default" unless it is set.
	Namespace string
	// Queue begins the names of the task queues, so that clusters can share a namespace. The default is "airlock".
	Queue string
	// TLS is nil for a plain connection. An APIKey is sent only over TLS, and turns it on.
	TLS    *tls.Config
	APIKey string

	Store *postgres.Store

	// Heartbeat is how long a worker may be silent before another takes its instances over. The default is 10 seconds.
	Heartbeat time.Duration
	// Patience is how long a worker counts as present after its last word, and how
	// long a run then waits for another that has its workspace. The default is 30 seconds.
	Patience time.Duration
	// Logger hears of takeovers, and of faults that are being retried.
	Logger *slog.Logger
}

// A Cluster is a connection to Temporal, with a store. It is safe for concurrent use.
type Cluster struct {
	options  Options
	temporal client.Client
	mail     mail
	roster   roster
	feed     *feed.Feed
	// outage is maxOutage, but in tests.
	outage time.Duration
}

// Connect checks that Temporal answers.
func Connect(ctx context.Context, options Options) (*Cluster, error) {
	options.Namespace, options.Queue = cmp.Or(options.Namespace, "default"), cmp.Or(options.Queue, "airlock")
	options.Heartbeat, options.Patience = cmp.Or(options.Heartbeat, defaultHeartbeat), cmp.Or(options.Patience, defaultPatience)
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	switch {
	case options.Address == "" || options.Store == nil:
		return nil, errors.New("a cluster needs Temporal's address and a PostgreSQL store")
	case !host.ValidName(options.Queue):
		return nil, fmt.Errorf("a queue cannot be named %.80q", options.Queue)
	case min(options.Heartbeat, options.Patience) < time.Second:
		return nil, errors.New("a cluster's heartbeat and patience must be a second or more")
	}
	connection := client.Options{
		HostPort: options.Address, Namespace: options.Namespace, Logger: temporalLog{options.Logger},
		ConnectionOptions: client.ConnectionOptions{TLS: options.TLS},
	}
	if options.APIKey != "" {
		connection.Credentials = client.NewAPIKeyStaticCredentials(options.APIKey)
		connection.ConnectionOptions.TLS = cmp.Or(options.TLS, &tls.Config{})
	}
	temporal, err := client.DialContext(ctx, connection)
	if err != nil {
		return nil, fmt.Errorf("connect to Temporal at %s: %w", options.Address, err)
	}
	return &Cluster{
		options: options, temporal: temporal, outage: maxOutage, mail: mail{options.Store, coordination.Of(options.Store)},
		roster: roster{shelf: options.Store, queue: options.Queue}, feed: feed.New(options.Store, options.Logger),
	}, nil
}

// Close drops the connection. Close the cluster's runtimes first, and the store afterwards.
func (c *Cluster) Close() error {
	c.temporal.Close()
	return c.feed.Close()
}

// A Runtime is one whose instances run on the cluster's workers.
//
// Models, tools, agents' names and bounds are those of the worker. Questions and approvals
// come to the process that called Run. Events go to the worker's own options, and to the
// store, where a [feed.Feed] follows them. If a run's context ends with the cause
// [runtime.ErrClosed], as on Close, the run goes on, and Resume joins it.
type Runtime struct {
	*runtime.Runtime
	cluster *Cluster
	approve func(context.Context, runtime.Approval) bool
	// residents holds the instances that run here, by their place.
	residents sync.Map
	// working is read-locked by each call of Work, which closing ends.
	working sync.RWMutex
	closing context.Context
	close   context.CancelFunc
}

// NewRuntime is [runtime.New], with the cluster's own launcher, journal and ledger.
func (c *Cluster) NewRuntime(options runtime.Options) (_ *Runtime, err error) {
	r := &Runtime{cluster: c, approve: options.Approve}
	options.Launcher, options.Approve = launcher{r}, r.askApproval
	options.Journal, options.Ledger = guardedJournal{c.options.Store}, guardedLedger{c.options.Store.Ledger(), r}
	options.Events = r.publish(options.Events)
	if r.Runtime, err = runtime.New(options); err != nil {
		return nil, err
	}
	r.closing, r.close = context.WithCancel(context.Background())
	return r, nil
}

// Close first ends [Runtime.Work], so that the instances here are handed over and not cancelled.
func (r *Runtime) Close() {
	r.close()
	r.working.Lock()
	defer r.working.Unlock()
	r.Runtime.Close()
}

// temporalLog lowers the SDK's levels, as it retries nearly all that it warns of.
type temporalLog struct{ to *slog.Logger }

func (temporalLog) Debug(string, ...any)                 {}
func (l temporalLog) Info(message string, pairs ...any)  { l.to.Debug(message, pairs...) }
func (l temporalLog) Warn(message string, pairs ...any)  { l.to.Debug(message, pairs...) }
func (l temporalLog) Error(message string, pairs ...any) { l.to.Warn(message, pairs...) }
