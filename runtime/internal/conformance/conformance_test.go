package conformance

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/internal/engine"
)

func TestConformance(t *testing.T) {
	defaults := runtime.Defaults()
	e, err := engine.New(engine.Config{
		MaxModule: defaults.MaxModule, MaxComplexity: defaults.MaxComplexity, Compiles: defaults.Compiles,
		Init: bounds(), InitFuel: defaults.InitFuel, InitTimeout: time.Minute,
	})
	check(t, err)
	t.Cleanup(e.Close)
	scripts := transcripts(t)
	for _, g := range guests {
		t.Run(g.language, func(t *testing.T) {
			t.Parallel()
			module, err := e.Load(t.Context(), g.build(t))
			check(t, err)
			for _, script := range scripts {
				if !slices.Contains(g.lacks, script.entry) {
					t.Run(script.name, func(t *testing.T) { check(t, play(t, module, script.exchanges...)) })
				}
			}
			t.Run("a wrong request is noticed", func(t *testing.T) {
				if play(t, module, scripts[0].exchanges[0], exchange{request: `{"op": "budget"}`}) == nil {
					t.Error("it passed")
				}
			})
			if g.language == "ts" {
				t.Run("json.ts", func(t *testing.T) { compareParsers(t, module) })
			}
		})
	}
}

func bounds() engine.Bounds {
	defaults := runtime.Defaults()
	return engine.Bounds{Memory: defaults.Limits.Memory, Stack: defaults.Stack, Request: defaults.MaxRequest}
}

func play(t *testing.T, module *engine.Module, exchanges ...exchange) error {
	switch exit := module.Run(t.Context(), engine.Job{Host: &player{exchanges: exchanges}, Bounds: bounds(), Start: time.Now()}); {
	case exit.Err == nil:
		return errors.New("the guest returned before the transcript's end")
	case !errors.Is(exit.Err, errPlayed):
		return fmt.Errorf("%w\n%s", exit.Err, exit.Output)
	}
	return nil
}

var errPlayed = errors.New("the transcript has ended")

// A player is a host that follows a transcript.
type player struct {
	exchanges []exchange
	next      int
	fuel      int64
}

// mostFuel stops a guest whose work grows faster than a large reply does.
const mostFuel = 20_000_000_000

func (p *player) TakeFuel(_, want int64) (int64, error) {
	if p.fuel += want; p.fuel > mostFuel {
		return 0, errors.New("the guest has burnt too much fuel")
	}
	return want, nil
}

func (*player) Grow(int64) error { return nil }

func (p *player) Serve(_ *engine.Instance, request []byte) ([]byte, error) {
	got, err := meaning(request)
	if err != nil {
		return nil, fmt.Errorf("the host would refuse %.2000s: %w", request, err)
	}
	if first, _ := meaning([]byte(p.exchanges[0].request)); p.next == 1 && matches(first, got) {
		p.next = 0
	}
	x := p.exchanges[p.next]
	if want, err := meaning([]byte(x.request)); err != nil || !matches(want, got) {
		return nil, errors.Join(err, fmt.Errorf("request %d is\n %.2000s\nwant\n%.2000s", p.next+1, request, x.request))
	}
	if p.next++; p.next == len(p.exchanges) {
		return nil, errPlayed
	}
	return []byte(x.reply), nil
}
