// Package tenant lets several clients share one runtime. Each has tokens, agents
// of its own, a ceiling on grants and limits, and a budget. It knows no HTTP.
//
//	tenants, err := tenant.New(tenant.Options{Store: kept, Tenants: list}, &options)
//	airlock, err := runtime.New(options)
//	tenants.Attach(airlock)
//
//	client, err := tenants.Authenticate(ctx, token)
//	admitted, err := tenants.Admit(ctx, client.Name, request)
//	result, err := admitted.Run(ctx)
//
// What a client did wrong is a [*Refusal], and any other error is the operator's
// to see. docs/tenants.md has the rules.
package tenant

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/store"
)

const defaultMaxLoaded = 32

// Options configure [Tenants]. Only Store is required.
type Options struct {
	// Store must also be the runtime's journal, which is where spending is recorded.
	Store   store.Store
	Tenants []Tenant
	// Compiler checks uploaded modules. Without its command, they are refused.
	Compiler Compiler
	// Markdown reads Markdown agents. Without it, they are refused.
	Markdown *Markdown
	// MaxLoaded bounds the uploaded modules that stay loaded while no run needs them. The default is 32.
	MaxLoaded int
	// Logger hears of faults in the background. The default is silence.
	Logger *slog.Logger
}

// Tenants is safe for concurrent use, and is a [runtime.Resolver].
type Tenants struct {
	options Options
	members map[string]*member
	shared  runtime.Resolver // nil if the operator has no agents
	ledger  ledger.Ledger
	runtime *runtime.Runtime
	modules *modules
	checker *checker

	now  func() time.Time
	tick time.Duration
}

// A member is a tenant, with what this process is doing for it.
type member struct {
	Tenant
	// upload is held by the one upload that is under way.
	upload chan struct{}
	// books is held while the budget's accounts are read and changed.
	books sync.Mutex

	mu       sync.Mutex
	admitted map[*Admission]bool
	// stopWatching is set while the budget is being watched.
	stopWatching func()
}

// New returns the tenants of the runtime that will be made from shared. It changes
// those options: the tenants become their Resolver, and the one that was there
// serves the shared agents. So set their Ledger and Resolver first.
func New(options Options, shared *runtime.Options) (*Tenants, error) {
	switch {
	case options.Store == nil:
		return nil, errors.New("tenants need a store")
	case options.MaxLoaded < 0:
		return nil, errors.New("the most loaded modules is negative")
	}
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	t := &Tenants{options: options, members: map[string]*member{}, shared: shared.Resolver, now: time.Now, tick: time.Second}
	for _, tenant := range options.Tenants {
		if err := tenant.Validate(); err != nil {
			return nil, err
		}
		if t.members[tenant.Name] != nil {
			return nil, fmt.Errorf("two tenants are named %q", tenant.Name)
		}
		t.members[tenant.Name] = &member{Tenant: tenant.completed(shared.Limits), upload: make(chan struct{}, 1), admitted: map[*Admission]bool{}}
	}
	var err error
	if t.checker, err = newChecker(options.Compiler, *shared); err != nil {
		return nil, err
	}
	if t.ledger = shared.Ledger; t.ledger == nil {
		t.ledger = ledger.NewMemory()
	}
	shared.Ledger, shared.Resolver = t.ledger, t
	return t, nil
}

// Attach names the runtime, once and before any run. Until then no agent is loaded and no run admitted.
func (t *Tenants) Attach(airlock *runtime.Runtime) {
	t.runtime, t.modules = airlock, newModules(airlock, cmp.Or(t.options.MaxLoaded, defaultMaxLoaded))
}

var errDetached = errors.New("the tenants have no runtime: call Attach")

// Tenant returns one tenant, with the defaults filled in. Its MaxRuns and MaxAgents are 0 for none.
func (t *Tenants) Tenant(name string) (_ Tenant, found bool) {
	if m := t.members[name]; m != nil {
		return m.clone(), true
	}
	return Tenant{}, false
}

func (t *Tenants) member(name string) (*member, error) {
	if m := t.members[name]; m != nil {
		return m, nil
	}
	return nil, refuse(Denied, "there is no tenant named %.40q", name)
}
