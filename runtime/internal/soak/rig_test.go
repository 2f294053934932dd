package soak

import (
	"context"
	"errors"
	"path/filepath"
	goruntime "runtime"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/openai"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/internal/guesttest"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/sqlite"
)

const (
	// poolSize makes some runs queue, and leaves those that are in the room to grow.
	poolSize  = 512 << 20
	runMemory = 16 << 20
	// residentCount is the number of modules that stay loaded.
	residentCount = 5
	// patience turns a hang into an ending that no kind expects.
	patience = 2 * time.Minute
)

// A rig is a runtime with its store, its books and the modules that stay loaded.
type rig struct {
	*runtime.Runtime
	t      *testing.T
	server *server
	store  *sqlite.Store
	books  *books
	tally  tally

	puppet, plugin, recurse, silent, giant abi.Agent
	overruns                               []guesttest.Overrun

	// room and goroutines are what an idle runtime has of each.
	room       int64
	goroutines int
	trials     int
}

func newRig(t *testing.T, server *server, cache string) *rig {
	r := &rig{t: t, server: server, books: newBooks(t), overruns: guesttest.Overruns(t), goroutines: -goruntime.NumGoroutine()}
	model, err := openai.New(openai.Options{Model: "gpt-4", BaseURL: server.URL + "/v1"})
	must(t, err)
	impatient, err := openai.New(openai.Options{Model: "gpt-4", BaseURL: server.URL + "/v1", StallTimeout: 200 * time.Millisecond})
	must(t, err)
	r.store, err = sqlite.Open(filepath.Join(t.TempDir(), "store.db"), store.Options{})
	must(t, err)
	r.goroutines += goruntime.NumGoroutine()
	r.Runtime, err = runtime.New(runtime.Options{
		Model: model, Aliases: map[string]host.Model{"impatient": impatient}, Prices: ledger.Prices{"gpt-4": {Input: 1, Output: 2}},
		Tools: tools, Ledger: r.books, Journal: someRuns{r.store}, CacheDir: cache,
		Events: func(event runtime.Event) { server.trial(event.Run).observe(event) },
		Pool:   poolSize, Stack: 1 << 20, InitFuel: 1e8,
		// The giant has to load.
		Limits: abi.Limits{Memory: poolSize, Timeout: patience},
	})
	must(t, err)
	load := func(module []byte) abi.Agent {
		agent, err := r.Load(t.Context(), module)
		must(t, err)
		return agent
	}
	r.puppet, r.giant = load(guesttest.Puppet(t)), load(giant(r.Room()))
	r.plugin = load(guesttest.Module(t, "modules/extism-kernel"))
	r.recurse, r.silent = load(guesttest.Module(t, "overruns/recurse")), load(guesttest.Module(t, "overruns/silent"))
	must(t, r.Register("puppet", r.puppet))
	r.room = r.Room()
	return r
}

// audit checks a runtime in which nothing runs.
func (r *rig) audit() {
	if room := r.Room(); room != r.room {
		r.t.Errorf("the idle pool had %d bytes of room, and now has %d", r.room, room)
	}
	r.books.audit(r.t)
}

func (r *rig) close() {
	r.Close()
	must(r.t, r.store.Close())
	*r = rig{}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var tools = []host.Tool{
	host.Func("echo", "", func(_ context.Context, args struct{ Text string }) (host.Output, error) {
		return host.Output{ToolReply: abi.ToolReply{Text: args.Text}, Sources: []host.Source{{Name: "echo", Line: 1, Text: args.Text}}}, nil
	}),
	host.Func("fail", "", func(context.Context, struct{}) (string, error) { return "", errors.New("the tool's own error") }),
	host.Func("panic", "", func(context.Context, struct{}) (string, error) { panic("the tool's own panic") }),
	host.Func("block", "", func(ctx context.Context, _ struct{}) (string, error) {
		trialOf(ctx).reach()
		<-ctx.Done()
		return "", ctx.Err()
	}),
	host.Func("reach", "", func(ctx context.Context, _ struct{}) (string, error) {
		trialOf(ctx).reach()
		return "", nil
	}),
}

// someRuns journals the runs of one tenant. The others get the zero writer.
type someRuns struct{ journal.Journal }

const journalledTenant = "journalled"

func (j someRuns) Begin(ctx context.Context, start journal.Start, module []byte) (journal.Writer, error) {
	if start.Tenant != journalledTenant {
		return journal.Writer{}, nil
	}
	return j.Journal.Begin(ctx, start, module)
}

func ifJournalled(w journal.Writer, write func() error) error {
	if w == (journal.Writer{}) {
		return nil
	}
	return write()
}

func (j someRuns) Intend(ctx context.Context, w journal.Writer, seq int, intent journal.Intent) error {
	return ifJournalled(w, func() error { return j.Journal.Intend(ctx, w, seq, intent) })
}

func (j someRuns) Stake(ctx context.Context, w journal.Writer, seq int, most abi.Usage) error {
	return ifJournalled(w, func() error { return j.Journal.Stake(ctx, w, seq, most) })
}

func (j someRuns) Conclude(ctx context.Context, w journal.Writer, seq int, outcome journal.Outcome) error {
	return ifJournalled(w, func() error { return j.Journal.Conclude(ctx, w, seq, outcome) })
}

func (j someRuns) End(ctx context.Context, w journal.Writer, ending journal.Ending) error {
	return ifJournalled(w, func() error { return j.Journal.End(ctx, w, ending) })
}
