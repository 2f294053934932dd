package server

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/internal/origin"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/tenant"
)

// Options configure a [Server]. Only Store is required.
type Options struct {
	// Store has the runs, and all that must outlast the server. Close it after the server.
	Store store.Store
	// Runtime is what the server makes its runtime of. It sets the Journal and Approve
	// itself. Events still gets every event, and Resolver serves the shared agents. The
	// default Ledger is the store's, if it has one, so that its servers keep one budget.
	Runtime runtime.Options
	// Tenants say who may do what. The server fills in their Store and Logger.
	Tenants tenant.Options
	// Start, if set, takes the place of Tenants. It gets Runtime as the server has
	// wired it, and returns attached tenants. The server closes their runtime.
	Start func(runtime.Options) (*tenant.Tenants, *runtime.Runtime, error)
	// Clustered says that Start's runtime is a cluster's, whose runs go on without their server.
	Clustered bool
	// Memory serves the routes for memory. The default is the store's, with default options.
	Memory *memory.Memory
	// Workspaces are the names of all there are, for a tenant that may use any.
	Workspaces []string

	// Hosts are the names that the server goes by, beside localhost and its own addresses.
	Hosts []string
	// Origins, such as "https://agents.example.com", are those of a proxy that changes the Host header.
	Origins []string
	// Conceal holds texts, such as the store's path, that are replaced in the JSON that tenants get.
	// The operator's own tenant sees them.
	Conceal []string

	// MaxRuns bounds the runs at once, over all tenants. The default is 4,096.
	MaxRuns int
	// MaxStreams bounds each tenant's event streams and waiting requests. The default is 256.
	MaxStreams int
	// MaxBody bounds a body of JSON, in bytes. The default is 4 MiB.
	MaxBody int64
	// Patience is how long a run keeps its place while it only waits for its owner. The default is 5 minutes.
	Patience time.Duration
	// ClientTimeout is how long a client may take over its headers, and over each 256 KiB that it
	// sends or reads. A stream has a keep-alive twice in that time. The default is 30 seconds.
	ClientTimeout time.Duration
	// Grace is how long [Server.Serve] lets runs go on once it is to stop. The default is none.
	Grace time.Duration

	// Logger gets a line for each request and each fault. The default is silence.
	Logger *slog.Logger
}

func (o Options) completed() (Options, error) {
	if o.Store == nil {
		return o, errors.New("a server needs a store")
	}
	if min(int64(o.MaxRuns), int64(o.MaxStreams), o.MaxBody, int64(o.Patience), int64(o.ClientTimeout), int64(o.Grace)) < 0 {
		return o, errors.New("a bound in the server's options is negative")
	}
	for _, host := range o.Hosts {
		if origin.HostName(host) == "" || strings.ContainsAny(host, "/* ") {
			return o, fmt.Errorf("the host %q is not a name such as agents.example.com", host)
		}
	}
	for _, origin := range o.Origins {
		if parsed, err := url.Parse(origin); err != nil || parsed.Host == "" || !strings.EqualFold(parsed.Scheme+"://"+parsed.Host, origin) {
			return o, fmt.Errorf("the origin %q is not of the form https://agents.example.com", origin)
		}
	}
	o.MaxRuns, o.MaxStreams, o.MaxBody = cmp.Or(o.MaxRuns, 4096), cmp.Or(o.MaxStreams, 256), cmp.Or(o.MaxBody, 4<<20)
	o.Patience, o.ClientTimeout = cmp.Or(o.Patience, 5*time.Minute), cmp.Or(o.ClientTimeout, 30*time.Second)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	if shared, ok := o.Store.(interface{ Ledger() ledger.Ledger }); ok && o.Runtime.Ledger == nil {
		o.Runtime.Ledger = shared.Ledger()
	}
	var err error
	if o.Memory == nil {
		o.Memory, err = memory.New(o.Store.Memory(), memory.Options{})
	}
	return o, err
}

func (o Options) start(wired runtime.Options) (*tenant.Tenants, *runtime.Runtime, error) {
	if o.Start != nil {
		return o.Start(wired)
	}
	o.Tenants.Store, o.Tenants.Logger = o.Store, cmp.Or(o.Tenants.Logger, o.Logger)
	tenants, err := tenant.New(o.Tenants, &wired)
	if err != nil {
		return nil, nil, err
	}
	airlock, err := runtime.New(wired)
	if err == nil {
		tenants.Attach(airlock)
	}
	return tenants, airlock, err
}
