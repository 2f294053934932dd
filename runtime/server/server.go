// Package server serves agents over HTTP, to several tenants, with a viewer for their runs.
//
// Make a [Server] with [New], give a client a token of [Server.Tenants], and call [Server.Serve],
// or mount it as an [http.Handler]. docs/serve.md is the manual, and /openapi.json the reference.
package server

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/internal/secret"
	"github.com/airlock/airlock/internal/wake"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/feed"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/tenant"
)

// A Server is an [http.Handler] that owns a runtime. End it with [Server.Shutdown].
type Server struct {
	options Options
	// id names the server in its holds and its beacon.
	id     string
	store  store.Store
	memory *memory.Memory
	logger *slog.Logger
	mux    *http.ServeMux
	feed   *feed.Feed

	tenants *tenant.Tenants
	// runtime is nil if the server only shows runs.
	runtime            *runtime.Runtime
	identify           func(ctx context.Context, token string) (tenant.Tenant, error)
	secrets, concealed *secret.Redactor

	jobs    admission
	changes wake.Board
	turns   turns
	lanes   sync.Map
	// backlog says that open runs wait for admission.
	backlog  atomic.Bool
	sweepNow wake.Signal

	// stopped ends once the last job has.
	stopped    context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
	shutdown   sync.Once

	mu        sync.Mutex
	lingering map[string]int    // by tenant
	vigils    map[string]*vigil // by token
	onTrial   *job
}

// New returns a server, which at once begins to resume the runs that an earlier one left open.
func New(options Options) (*Server, error) {
	s, err := newServer(options)
	if err != nil {
		return nil, err
	}
	wired := s.options.Runtime
	wired.Journal, wired.Approve = watchedJournal{s.store, &s.jobs}, s.approve
	wired.Events = func(event runtime.Event) {
		if s.event(event); options.Runtime.Events != nil {
			options.Runtime.Events(event)
		}
	}
	if s.tenants, s.runtime, err = s.options.start(wired); err == nil {
		if err = s.beat(s.stopped); err != nil {
			s.runtime.Close()
		}
	}
	if err != nil {
		_ = s.feed.Close()
		return nil, err
	}
	s.identify, s.jobs.room = s.tenants.Authenticate, s.runtime.Room
	s.background.Go(func() { s.keepSweeping(s.stopped) })
	s.background.Go(func() {
		every(s.stopped, beatEvery, func() {
			if err := s.beat(s.stopped); err != nil && s.stopped.Err() == nil {
				s.logger.Error("the server could not renew its lease", "error", err)
			}
		})
	})
	return s, nil
}

// NewViewer returns a server with no runtime, which shows one tenant's runs and lets
// proposals for memory be decided. It takes only the token that it returns, which is
// stored nowhere.
func NewViewer(options Options, tenantName string) (_ *Server, token string, _ error) {
	tenants, err := tenant.New(tenant.Options{Store: options.Store, Tenants: []tenant.Tenant{{Name: tenantName}}}, &runtime.Options{})
	if err != nil {
		return nil, "", err
	}
	s, err := newServer(options)
	if err != nil {
		return nil, "", err
	}
	s.tenants, token = tenants, tenant.TokenPrefix+rand.Text()
	s.identify = func(_ context.Context, given string) (tenant.Tenant, error) {
		if subtle.ConstantTimeCompare([]byte(given), []byte(token)) != 1 {
			return tenant.Tenant{}, refuse(unauthorized, "the token is unknown")
		}
		return tenant.Tenant{Name: tenantName}, nil
	}
	return s, token, nil
}

func newServer(options Options) (*Server, error) {
	options, err := options.completed()
	if err != nil {
		return nil, fmt.Errorf("server: %w", err)
	}
	s := &Server{
		options: options, id: rand.Text(), store: options.Store, memory: options.Memory, logger: options.Logger,
		feed: feed.New(options.Store, options.Logger), sweepNow: wake.NewSignal(), lingering: map[string]int{}, vigils: map[string]*vigil{},
		secrets: secret.NewRedactor(options.Runtime.Secrets...), concealed: secret.NewRedactor(options.Conceal...),
		jobs: admission{maxRuns: options.MaxRuns, byID: map[string]*job{}},
	}
	s.stopped, s.stop = context.WithCancel(context.Background())
	s.mux = s.newMux()
	return s, nil
}

// Tenants returns the server's tenants, with their tokens and agents.
func (s *Server) Tenants() *tenant.Tenants { return s.tenants }

func (s *Server) authenticate(c *call) (tenant.Tenant, error) {
	scheme, token, _ := strings.Cut(c.request.Header.Get("Authorization"), " ")
	if token = strings.TrimSpace(token); !strings.EqualFold(scheme, "Bearer") || token == "" {
		return tenant.Tenant{}, refuse(unauthorized, "give a token, in the header Authorization: Bearer TOKEN")
	}
	c.token = token
	return s.identify(c, token)
}

func (s *Server) document(*call) (object, error) { return openAPI(routes()), nil }
