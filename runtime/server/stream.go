package server

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/store"
)

// The kinds of event that a server adds to the runtime's.
const (
	// Suspended takes the place of Finished for an agent that the server stopped, and means to resume.
	Suspended runtime.EventKind = "suspended"
	// Waiting says that the run has a new question or approval for its owner.
	Waiting runtime.EventKind = "waiting"
	// End closes the stream of a run that is no longer running, and has its Status. It has no id.
	// A stream that closes without it was cut, and can be taken up from its last id.
	End runtime.EventKind = "end"
)

// recheckEvery is how long a revoked token can keep a request open.
const recheckEvery = 2 * time.Second

// A vigil checks a token again and again, for all the requests that stay open with it.
type vigil struct {
	ctx      context.Context
	end      context.CancelCauseFunc
	requests int
}

func (s *Server) keepVigil(token string) *vigil {
	v := &vigil{}
	v.ctx, v.end = context.WithCancelCause(context.Background())
	go every(v.ctx, recheckEvery, func() {
		if _, err := s.identify(v.ctx, token); err != nil {
			v.end(err)
		}
	})
	return v
}

// linger admits a request that stays open. Its context ends if its token is revoked.
func (s *Server) linger(c *call) (_ context.Context, release func(), _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := c.tenant.Name
	if s.lingering[name] >= s.options.MaxStreams {
		return nil, nil, refuse(busy, "the tenant has %d streams and waits open, which is its limit", s.options.MaxStreams).after(time.Second)
	}
	s.lingering[name]++
	v := s.vigils[c.token]
	if v == nil || v.ctx.Err() != nil {
		v = s.keepVigil(c.token)
		s.vigils[c.token] = v
	}
	v.requests++
	ctx, cancel := context.WithCancelCause(c)
	stop := context.AfterFunc(v.ctx, func() { cancel(context.Cause(v.ctx)) })
	return ctx, func() {
		stop()
		cancel(nil)
		s.mu.Lock()
		defer s.mu.Unlock()
		if v.requests--; v.requests == 0 {
			if v.end(nil); s.vigils[c.token] == v {
				delete(s.vigils, c.token)
			}
		}
		if s.lingering[name]--; s.lingering[name] == 0 {
			delete(s.lingering, name)
		}
	}, nil
}

func every(ctx context.Context, period time.Duration, work func()) {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			work()
		case <-ctx.Done():
			return
		}
	}
}

func (s *Server) followRun(c *call) error {
	after, err := number("Last-Event-ID", c.request.Header.Get("Last-Event-ID"), 0)
	if err != nil {
		return err
	}
	ctx, release, err := s.linger(c)
	if err != nil {
		return err
	}
	ctx, drop := context.WithCancel(ctx)
	var helpers sync.WaitGroup
	defer func() {
		drop()
		helpers.Wait()
		release()
	}()

	var writing sync.Mutex
	send := func(text []byte) {
		writing.Lock()
		defer writing.Unlock()
		if ctx.Err() != nil || !c.send(text) {
			drop()
		}
	}
	c.writer.Header().Set("X-Accel-Buffering", "no")
	c.begin(http.StatusOK, eventsMedia)
	if c.request.Method == http.MethodHead {
		return nil
	}
	keepAlive := func() { send([]byte(":\n\n")) }
	keepAlive()
	helpers.Go(func() { every(ctx, s.options.ClientTimeout/2, keepAlive) })

	over, status := make(chan struct{}), store.Running
	helpers.Go(func() {
		defer close(over)
		if r, err := s.watch(ctx, c.run.ref, func(r *standing) bool { return s.listed(r).Status != store.Running }); err == nil {
			status = s.listed(r).Status
		}
	})
	for entry, err := range s.feed.FollowUntil(ctx, c.run.id, int64(after), over) {
		if err != nil {
			return err
		}
		data, err := s.encode(c, entry.Event)
		if err != nil {
			return err
		}
		send(fmt.Appendf(nil, "id: %d\ndata: %s\n\n", entry.Number, data))
	}
	if <-over; status != store.Running {
		data, _ := abi.Encode(runtime.Event{Kind: End, Run: c.run.id, Path: lineage.Root, Agent: c.run.summary().Agent, Status: string(status)})
		send(fmt.Appendf(nil, "data: %s\n\n", data))
	}
	return nil
}
