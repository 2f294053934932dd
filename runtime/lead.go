package runtime

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/internal/engine"
)

// Lead is like [Runtime.Run], but the root is a function of your own, outside the
// sandbox. It sends the same requests as a guest, so it can plan, fork and answer
// its children under one budget. The package guests/sdk makes such a function:
//
//	airlock.Lead(ctx, sdk.Native(func(run *sdk.Run, goal string) (string, error) { … }), brief, options)
//
// Where a guest would trap, every further request gets the error [abi.Stopped], and
// the result has the cause. Lead waits for the function to return. Such a run's
// children replay, but it cannot be resumed.
func (r *Runtime) Lead(ctx context.Context, lead func(send func(request []byte) (reply []byte)), brief abi.Brief, options RunOptions) (abi.Result, error) {
	spec, err := r.newRun(abi.Agent{Manifest: abi.Manifest{Name: "host"}}, brief, options)
	if err != nil {
		return abi.Result{}, err
	}
	ctx, leave, err := r.enter(ctx)
	if err != nil {
		return abi.Result{}, err
	}
	defer leave()
	report, err := r.launch(ctx, spec, r.askUser(options), nil, program{run: func(g *gate) engine.Exit {
		return (&leader{gate: g}).run(lead)
	}})
	return report.Result, err
}

// A leader stands in for an instance. Only the host's work for it costs fuel.
type leader struct {
	mu   sync.Mutex
	gate *gate
	fuel int64
	end  error
}

func (l *leader) run(lead func(func([]byte) []byte)) (exit engine.Exit) {
	defer func() {
		cause := recover()
		l.mu.Lock()
		defer l.mu.Unlock()
		if cause != nil && l.end == nil {
			l.end = abi.Failf(abi.Trapped, "the host's function panicked: %.300v", cause)
		}
		exit = engine.Exit{Err: l.end, Fuel: l.fuel}
		l.end = errors.New("the run is over")
	}()
	lead(l.send)
	return exit
}

func (l *leader) send(request []byte) (reply []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.end == nil {
		if reply, l.end = l.gate.serve(l, request); l.gate.impose(l.end) == nil {
			return reply
		}
	}
	reply, _ = abi.Encode(abi.Reply[any]{Error: abi.Errorf(abi.Stopped, "%v", l.end)})
	return reply
}

func (l *leader) Burn(units int64) error {
	taken, err := l.gate.TakeFuel(units, units)
	l.fuel += taken
	return err
}

func (l *leader) Fuel() int64 { return l.fuel }

func (*leader) ReturnFuel() int64 { return 0 }

func (*leader) AdvanceClock(time.Duration) {}
