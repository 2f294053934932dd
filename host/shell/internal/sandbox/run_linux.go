package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"
)

// watchInterval is the time between two looks at a job's processes.
const watchInterval = 25 * time.Millisecond

// killedCode is what a shell reports for SIGKILL.
const killedCode = 137

// Run runs a job. When it returns, no process of the job is left.
func (s *Sandbox) Run(ctx context.Context, job Job) (Exit, error) {
	if err := s.Available(ctx); err != nil {
		return Exit{}, err
	}
	return s.run(ctx, s.program.Load(), job)
}

func (s *Sandbox) run(ctx context.Context, p *program, job Job) (Exit, error) {
	disk := newDiskWatch(ctx, job)
	proc, err := s.start(p, job, ctx.Done())
	if err != nil {
		if ctx.Err() != nil {
			return Exit{}, ctx.Err()
		}
		return Exit{}, fmt.Errorf("the sandbox could not be built: %s", withoutHostPaths(err.Error(), job))
	}
	defer func() { _ = proc.output.Close() }()
	var copying sync.WaitGroup
	copying.Go(func() { _, _ = io.Copy(job.Output, proc.output) })

	err = supervise(ctx, proc, job, disk)
	proc.end()
	copying.Wait()
	if err == nil {
		err = disk.check(ctx)
	}
	if overrun, ok := errors.AsType[*Overrun](err); ok {
		return Exit{Code: killedCode, Overrun: overrun}, nil
	}
	return Exit{Code: proc.exitCode()}, err
}

// supervise lets the script begin, and returns when it ends or has to be ended.
func supervise(ctx context.Context, proc *process, job Job, disk *diskWatch) error {
	dog, err := newWatchdog(proc.init, job.Limits)
	if err != nil {
		return unwatchable(err)
	}
	defer dog.close()
	if _, err := io.WriteString(proc.proceed, "\n"); err != nil {
		return fmt.Errorf("the shell did not start: %w", cause(err))
	}

	// Walking a large view is slow, and must not delay the other checks.
	var walking sync.WaitGroup
	defer walking.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	walking.Go(func() { stop(disk.watch(ctx, dog)) })

	timeout := time.NewTimer(job.Limits.Timeout)
	defer timeout.Stop()
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for {
		select {
		case <-proc.ended:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-timeout.C:
			return &Overrun{"timeout", fmt.Sprintf("ran for more than %s", job.Limits.Timeout)}
		case <-ticker.C:
			if err := dog.check(); err != nil {
				return err
			}
			if err := job.Tick(); err != nil {
				return err
			}
		}
	}
}

func withoutHostPaths(text string, job Job) string {
	binds := append([]Bind{{job.Dir, WorkDir}, {job.Cache, cacheDir}}, job.ReadOnly...)
	for _, b := range slices.Backward(binds) {
		if b.Host != "" {
			text = strings.ReplaceAll(text, b.Host, b.Path)
		}
	}
	return text
}
