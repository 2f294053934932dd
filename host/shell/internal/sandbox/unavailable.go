//go:build !linux

package sandbox

import (
	"context"
	"fmt"
	"runtime"
)

// Available reports that jobs cannot run on this system.
func (s *Sandbox) Available(context.Context) error {
	return fmt.Errorf("%w, and bubblewrap does not exist for %s: run Airlock on Linux (a virtual machine or WSL 2 will do), and install bubblewrap there",
		ErrUnavailable, runtime.GOOS)
}

// Run refuses the job.
func (s *Sandbox) Run(ctx context.Context, _ Job) (Exit, error) { return Exit{}, s.Available(ctx) }
