package load

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/build"
	"github.com/airlock/airlock/host/openai"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/server"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/sqlite"
	"github.com/airlock/airlock/runtime/tenant"
)

const (
	goodAgent   = "good"
	tenantCount = 4
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "compile" {
		tenant.Compile()
	}
	m.Run()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A stand is a server on loopback, with its store, its model and a client for each tenant.
type stand struct {
	t       testing.TB
	model   *model
	models  *httptest.Server
	server  *server.Server
	ledger  ledger.Ledger
	clients []client
	began   time.Time
}

func newStand(t testing.TB, p plan) *stand {
	s := &stand{t: t, model: &model{delay: p.delay, tokens: map[string]int64{}}, ledger: ledger.NewMemory(), began: time.Now()}
	s.models = httptest.NewServer(s.model)
	t.Cleanup(s.models.Close)
	dir := t.TempDir()
	kept, err := sqlite.Open(filepath.Join(dir, "store.db"), store.Options{})
	must(t, err)
	t.Cleanup(func() { _ = kept.Close() })
	llm, err := openai.New(openai.Options{Model: "gpt-4", BaseURL: s.models.URL + "/v1"})
	must(t, err)
	self, err := os.Executable()
	must(t, err)

	tenants := tenant.Options{Compiler: tenant.Compiler{Command: []string{self, "compile"}, Timeout: 10 * time.Minute, Memory: 4 << 30}}
	for i := range tenantCount {
		tenants.Tenants = append(tenants.Tenants, tenant.Tenant{
			Name: fmt.Sprint("tenant-", i), MaxRuns: p.clients + p.badClients, MaxAgents: 100, Budget: tenant.Budget{Tokens: 1e12, Period: tenant.Month},
		})
	}
	s.server, err = server.New(server.Options{
		Store: kept, Tenants: tenants, MaxStreams: p.clients + p.badClients,
		Runtime: runtime.Options{
			Model: llm, Ledger: s.ledger, CacheDir: filepath.Join(dir, "cache"), InitFuel: p.initFuel, Limits: abi.Limits{Memory: 64 << 20},
			// A good guest counts for 5 MiB, and a bad one for up to twice its limit. Roots get five eighths of the pool.
			Pool: max(int64(p.clients*5+p.badClients*128)<<20*8/5, runtime.Defaults().Pool),
		},
		Logger: slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})),
	})
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- s.server.Serve(ctx, listener) }()
	t.Cleanup(func() {
		stop()
		must(t, <-stopped)
	})

	module, err := build.Go(t.Context(), "./agent")
	must(t, err)
	shared := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: p.clients + p.badClients}}
	t.Cleanup(shared.CloseIdleConnections)
	for _, one := range tenants.Tenants {
		c := client{http: shared, url: "http://" + listener.Addr().String(), tenant: one.Name}
		c.token, _, err = s.server.Tenants().Tokens().New(t.Context(), one.Name, "")
		must(t, err)
		must(t, c.upload(t.Context(), goodAgent, module))
		s.clients = append(s.clients, c)
	}
	return s
}

func (s *stand) client(number int) client { return s.clients[number%len(s.clients)] }

// hangUp closes the connections that are kept for reuse, as their timeouts would.
func (s *stand) hangUp() {
	s.clients[0].http.CloseIdleConnections()
	s.models.CloseClientConnections()
}

// checkBooks compares each tenant's account in the ledger, and its spending in the store, with the model's count.
func (s *stand) checkBooks() {
	ctx := s.t.Context()
	for _, c := range s.clients {
		var info struct{ Budget tenant.Spending }
		must(s.t, c.do(ctx, http.MethodGet, "/v1/tenant", nil, &info))
		admitted, err := s.server.Tenants().Admit(ctx, c.tenant, tenant.Request{Agent: goodAgent})
		must(s.t, err)
		admitted.Release()
		balance, err := s.ledger.Balance(ctx, admitted.Options.Account)
		must(s.t, err)
		if s.began.UTC().Month() != time.Now().UTC().Month() {
			s.t.Skip("the budgets were reset meanwhile")
		}
		if served := s.model.served(c.tenant); served == 0 || balance.Usage.TotalTokens != served || info.Budget.Spent != served {
			s.t.Errorf("the model served %s %d tokens, the ledger has %d and the store %d", c.tenant, served, balance.Usage.TotalTokens, info.Budget.Spent)
		}
	}
}
