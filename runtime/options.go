package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/offline"
	"github.com/airlock/airlock/internal/budget"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime/internal/engine"
	"github.com/airlock/airlock/runtime/journal"
)

// Options configure a [Runtime]. Every field may be left at zero.
// [Defaults] has the default of each bound.
type Options struct {
	// Model serves chat requests. Without one, the offline model does: it ranks
	// sentences, and is no language model.
	Model host.Model
	// Aliases are further models, which a guest may pick by these names. Any
	// other name gets Model, so a guest never chooses a server.
	Aliases map[string]host.Model
	// Embedder serves tools that search by meaning, at the cost of the agent that calls them.
	Embedder host.Embedder
	// Prices are needed for a cost limit, and for a bill in dollars.
	Prices ledger.Prices
	// StrictTokens reserves a token for each byte of a prompt, so that no
	// tokenizer can overrun a budget. It wastes most of a window.
	StrictTokens bool

	// Tools exist for every run, but reach only those that allow them.
	Tools []host.Tool
	// Approve decides on a call that only a grant in [RunOptions.Ask] covers.
	// Without it, such a call is refused. It must return when ctx ends.
	Approve func(ctx context.Context, approval Approval) bool
	// Secrets are replaced in a brief and in whatever a tool or a model returns,
	// before a guest, an event or the journal has it.
	Secrets []string

	// Limits fill in for those that a run does not set. Their Memory and Timeout
	// also bound a module's initialisation.
	Limits abi.Limits

	// CacheDir keeps compiled code between processes. It holds native code, so
	// it must be private, and out of every tool's reach.
	CacheDir string

	// Events receives progress, from many goroutines. The agent waits while it runs.
	Events func(Event)
	// Journal records runs for [Runtime.Replay] and [Runtime.Resume].
	// Without one, nothing is kept.
	Journal journal.Journal
	// Ledger keeps the accounts. The default lives in memory.
	Ledger ledger.Ledger
	// Launcher starts each instance, roots and children alike. The default is the runtime itself.
	Launcher Launcher
	// Resolver finds the agents that are not registered.
	Resolver Resolver

	// Pool bounds the memory of all instances, and so their number, in bytes.
	Pool int64
	// Stack bounds one instance's call stack, in estimated bytes.
	Stack int64
	// MaxModule, MaxBrief, MaxRequest and MaxResult are sizes in bytes.
	// MaxRequest also bounds a tool's reply.
	MaxModule, MaxBrief, MaxRequest, MaxResult int64
	// MaxArtifacts bounds the bytes that one agent saves, and those that it is handed.
	MaxArtifacts int64
	// MaxComplexity bounds what one function may take to compile. It grows with
	// the function's size, and with its locals times its branches.
	MaxComplexity int64
	// InitFuel bounds a module's initialisation.
	InitFuel int64
	// Compiles is the number of modules that compile at once.
	Compiles int
}

// Defaults returns the limits and bounds that hold where none are set. There
// is no default cost limit, and setting one removes the default token limit.
func Defaults() Options {
	return Options{
		Limits: abi.Limits{
			Window: 128_000, Tokens: 5_000_000, Fuel: 2_000_000_000_000,
			ModelCalls: 20_000, ToolCalls: 50_000, Children: 10_000, Depth: 4, Parallel: 16,
			Memory: 256 << 20, Timeout: 30 * time.Minute,
		},
		Pool: 8 << 30, Stack: 16 << 20,
		MaxModule: 32 << 20, MaxBrief: 1 << 20, MaxRequest: 4 << 20, MaxResult: 256 << 10, MaxArtifacts: 16 << 20,
		MaxComplexity: 750_000, InitFuel: 1_000_000_000, Compiles: 2,
	}
}

func withDefaults(limits abi.Limits) abi.Limits { return budget.Complete(limits, Defaults().Limits) }

func checkLimits(limits abi.Limits) error {
	if math.IsNaN(limits.Cost) || math.IsInf(limits.Cost, 0) {
		return errors.New("the cost limit is not a number of dollars")
	}
	if limits.Memory > budget.MaxMemory {
		return fmt.Errorf("the memory limit of %s is too high: the most is 2GiB", abi.Size(limits.Memory))
	}
	return nil
}

func (o Options) completed() (Options, error) {
	if min(o.Pool, o.Stack, o.MaxModule, o.MaxBrief, o.MaxRequest, o.MaxResult, o.MaxArtifacts, o.MaxComplexity, o.InitFuel, int64(o.Compiles)) < 0 {
		return o, errors.New("a bound in the runtime's options is negative")
	}
	if o.Model == nil {
		o.Model = offline.New()
	}
	if o.Ledger == nil {
		o.Ledger = ledger.NewMemory()
	}
	defaults := Defaults()
	o.Pool = cmp.Or(o.Pool, defaults.Pool)
	o.Stack = cmp.Or(o.Stack, defaults.Stack)
	o.MaxModule = cmp.Or(o.MaxModule, defaults.MaxModule)
	o.MaxBrief = cmp.Or(o.MaxBrief, defaults.MaxBrief)
	o.MaxRequest = cmp.Or(o.MaxRequest, defaults.MaxRequest)
	o.MaxResult = cmp.Or(o.MaxResult, defaults.MaxResult)
	o.MaxArtifacts = cmp.Or(o.MaxArtifacts, defaults.MaxArtifacts)
	o.MaxComplexity = cmp.Or(o.MaxComplexity, defaults.MaxComplexity)
	o.InitFuel = cmp.Or(o.InitFuel, defaults.InitFuel)
	o.Compiles = cmp.Or(o.Compiles, defaults.Compiles)
	return o, checkLimits(o.Limits)
}

func (o Options) engineConfig() engine.Config {
	limits := withDefaults(o.Limits)
	return engine.Config{
		CacheDir: o.CacheDir, MaxModule: o.MaxModule, MaxComplexity: o.MaxComplexity, Compiles: o.Compiles, KeepBinary: o.Journal != nil,
		Init:     engine.Bounds{Memory: max(limits.Memory, 0), Stack: o.Stack, Request: o.MaxRequest},
		InitFuel: o.InitFuel, InitTimeout: max(limits.Timeout, 0),
	}
}
