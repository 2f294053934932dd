//go:build unix

package growth

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime"
)

// cacheDir lets each Go guest compile only once.
var cacheDir string

// A lab is where one job is done, at one size.
type lab struct {
	testing.TB
	*runtime.Runtime
	ctx    context.Context
	random *rand.Rand
	words  *rand.Zipf
	// fuel is the sum over all runs.
	fuel int64
	// aside does work in the midst of a job, and leaves it out of the job's time.
	aside func(work func())
}

func newLab(b testing.TB) *lab {
	random := rand.New(rand.NewPCG(1, 2))
	return &lab{TB: b, ctx: b.Context(), random: random, words: rand.NewZipf(random, 1.1, 4, 50_000), aside: func(work func()) { work() }}
}

// start makes the runtime. It has a secret, as any with a key to a model does.
func (l *lab) start(options runtime.Options) *lab {
	if options.Model == nil {
		options.Model = instant(func(host.Prompt) abi.Message { return abi.Message{Content: "Noted."} })
	}
	options.Secrets = []string{"a-made-up-key-0123456789"}
	l.Runtime = must(runtime.New(options))
	l.Cleanup(l.Close)
	return l
}

// run returns a job that is one run, which must succeed and pass any further checks.
func (l *lab) run(agent abi.Agent, brief abi.Brief, options runtime.RunOptions, checks ...func(abi.Result)) func() {
	return func() {
		result := l.succeeded(l.Run(l.ctx, agent, brief, options))
		for _, check := range checks {
			check(result)
		}
	}
}

func (l *lab) succeeded(result abi.Result, err error) abi.Result {
	if err != nil || !result.OK || result.Truncated {
		l.Fatalf("the run is %q: %v, %v, %.300q", result.Status, err, result.Failure, result.Uncertainties)
	}
	l.fuel += result.Usage.Fuel
	return result
}

func (l *lab) want(got, want int, what string) {
	if got != want {
		l.Fatalf("got %d %s, want %d", got, what, want)
	}
}

func (l *lab) hasChildren(n int) func(abi.Result) {
	return func(result abi.Result) { l.want(int(result.Usage.Children), n, "children") }
}

var (
	anyBrief = abi.Brief{Goal: "Do the job."}
	allowAll = runtime.RunOptions{Allow: []string{"*"}}
)

// sentence has made-up words, as unevenly common as real ones.
func (l *lab) sentence() string {
	text := []byte("The")
	for range 8 + l.random.IntN(8) {
		text = append(text, ' ')
		for rank := l.words.Uint64() + 60; rank > 0; rank /= 60 {
			text = append(text, "bdfgklmnprtv"[rank%12], "aeiou"[rank%60/12])
		}
	}
	return string(text) + "."
}

// prose has a sentence on each line, and about that many bytes.
func (l *lab) prose(bytes int) string {
	var text strings.Builder
	for text.Len() < bytes {
		text.WriteString(l.sentence() + "\n")
	}
	return text.String()
}

const instantName = "instant"

// An instant model takes no time of its own.
type instant func(host.Prompt) abi.Message

func (instant) Name() string { return instantName }

func (reply instant) Complete(_ context.Context, prompt host.Prompt) (host.Completion, error) {
	completion := host.Completion{Message: reply(prompt), FinishReason: abi.FinishStop}
	if completion.Message.Role = abi.RoleAssistant; len(completion.Message.ToolCalls) > 0 {
		completion.FinishReason = abi.FinishToolCalls
	}
	return completion, nil
}

type object = map[string]any

func encoded(value any) json.RawMessage { return must(json.Marshal(value)) }

func listOf[T any](n int, item func(i int) T) []T {
	list := make([]T, n)
	for i := range list {
		list[i] = item(i)
	}
	return list
}

func numbered(format string) func(int) string {
	return func(i int) string { return fmt.Sprintf(format, i) }
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
