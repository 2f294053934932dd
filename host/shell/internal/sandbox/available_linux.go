package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
)

const installAdvice = `install it with "apt install bubblewrap", "dnf install bubblewrap", "pacman -S bubblewrap" or "apk add bubblewrap bash"`

// installedPaths are where systems put bubblewrap. PATH is not searched: it
// often leads to folders that a project's files can fill.
var installedPaths = []string{"/usr/bin/bwrap", "/bin/bwrap", "/usr/local/bin/bwrap"}

// Available reports whether jobs can run. Until one trial has succeeded, it
// runs an empty script.
func (s *Sandbox) Available(ctx context.Context) error {
	if s.program.Load() != nil {
		return nil
	}
	path, err := s.findBubblewrap()
	if err != nil {
		return fmt.Errorf("%w, and %w: %s", ErrUnavailable, err, installAdvice)
	}
	p, err := s.try(ctx, path)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		return fmt.Errorf("%w, and bubblewrap does not work here (%w). It needs bash and user namespaces, which a container or AppArmor may forbid. If it is damaged, %s",
			ErrUnavailable, err, installAdvice)
	}
	s.program.Store(p)
	return nil
}

func (s *Sandbox) findBubblewrap() (string, error) {
	paths := installedPaths
	if s.bubblewrap != "" {
		paths = []string{s.bubblewrap}
	}
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil {
			continue
		}
		if s.layout.passesWorkspace(path) {
			return "", errors.New("the bubblewrap that was found lies in the workspace, which is not trusted")
		}
		return path, nil
	}
	return "", fmt.Errorf("bubblewrap is not at %s", strings.Join(paths, " or "))
}

func (s *Sandbox) try(ctx context.Context, path string) (*program, error) {
	ctx, cancel := context.WithTimeout(ctx, setupTime)
	defer cancel()
	usage := exec.CommandContext(ctx, path, "--help")
	usage.Env, usage.Dir = []string{}, "/"
	help, err := usage.Output()
	if err != nil {
		return nil, cause(err)
	}
	p := &program{
		path:           path,
		sizes:          bytes.Contains(help, []byte("--size ")),
		disablesUserNS: bytes.Contains(help, []byte("--disable-userns ")),
	}
	const ample = 1 << 30
	exit, err := s.run(ctx, p, Job{
		Script: ":",
		Limits: Limits{Timeout: setupTime, Processes: 64, Memory: ample, FileSize: ample, Disk: ample, Temp: ample},
		Output: io.Discard,
		Tick:   func() error { return nil },
	})
	if err == nil && exit.Code != 0 {
		err = fmt.Errorf("an empty script ended with the code %d", exit.Code)
	}
	return p, err
}
