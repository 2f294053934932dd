package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/airlock/airlock/runtime"
)

const (
	maxHeaderBytes = 32 << 10
	idleTimeout    = 2 * time.Minute
	// lastReplies is how long replies that are under way get, once the runs have stopped.
	lastReplies   = 2 * time.Second
	healthTimeout = 5 * time.Second
)

type health struct {
	Status string `json:"status"`
}

func (s *Server) health(c *call) (health, error) {
	if s.jobs.isClosed() {
		return health{}, errShuttingDown
	}
	ctx, cancel := context.WithTimeout(c, healthTimeout)
	defer cancel()
	if _, _, err := load[beacon](ctx, s.store, beaconOf(s.id)); err != nil {
		s.logger.Error("the store cannot be read", "error", err)
		return health{}, refuse(unavailable, "the server cannot read its store").after(healthTimeout)
	}
	return health{"ok"}, nil
}

// Serve takes requests until ctx ends, and then shuts the server down with [Options.Grace].
// For HTTPS, give it a listener of the package tls.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	web := &http.Server{
		Handler: s, ReadHeaderTimeout: s.options.ClientTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: slog.NewLogLogger(s.logger.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.options.Grace)
	defer cancel()
	err = cmp.Or(err, s.Shutdown(grace))

	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastReplies)
	defer cancel()
	if web.Shutdown(last) != nil {
		_ = web.Close()
	}
	return err
}

// Shutdown admits no more runs, and lets those that are at work go on until ctx ends. It then
// stops the rest, which the next server resumes, ends the streams, and closes the runtime.
// That ctx ends is no error.
func (s *Server) Shutdown(ctx context.Context) (err error) {
	s.shutdown.Do(func() {
		s.jobs.close()
		atWork := func(j *job) bool { return j.waits.Load() == 0 }
		for ctx.Err() == nil && slices.ContainsFunc(s.jobs.all(), atWork) {
			time.Sleep(20 * time.Millisecond)
		}
		left := s.jobs.all()
		for _, j := range left {
			j.stop(runtime.ErrClosed)
		}
		for _, j := range left {
			<-j.done
		}
		if s.runtime != nil {
			s.runtime.Close()
		}
		err = s.feed.Close()
		s.stop()
		if s.background.Wait(); s.runtime != nil {
			last, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
			defer cancel()
			err = errors.Join(err, s.signal(last, beacon{Left: true}))
			s.logger.Info("the server has stopped", "runs_left_open", len(left))
		}
	})
	return err
}
