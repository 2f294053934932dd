package sqlite

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const (
	// patience is how long to wait for another process to finish a write.
	patience  = time.Minute
	setupLock = "setup"
)

func (s *Store) lockPath(name string) string { return filepath.Join(s.path+"-locks", name) }

func (s *Store) lockSetup() (*flock.Flock, error) {
	if err := os.MkdirAll(s.lockPath(""), 0o700); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	lock := flock.New(s.lockPath(setupLock))
	_, err := lock.TryLockContext(ctx, 5*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		err = errBusy
	}
	return lock, err
}

// becomeOwner takes a lock that the system frees however the process ends, and
// clears away those of dead processes. The caller holds the setup lock.
func (s *Store) becomeOwner() error {
	others, err := os.ReadDir(s.lockPath(""))
	if err != nil {
		return err
	}
	for _, other := range others {
		if name := other.Name(); name != setupLock && !s.alive(name) {
			_ = os.Remove(s.lockPath(name))
		}
	}
	s.owner = flock.New(s.lockPath(rand.Text()))
	return s.owner.Lock()
}

func (s *Store) ownerName() string { return filepath.Base(s.owner.Path()) }

func (s *Store) resign() error {
	if s.owner == nil {
		return nil
	}
	err := s.owner.Unlock()
	_ = os.Remove(s.owner.Path())
	return err
}

// alive reports whether the store that took a lock is still open. In doubt it is.
func (s *Store) alive(owner string) bool {
	// Probes share the lock, so that one does not take another for the owner.
	probe := flock.New(s.lockPath(filepath.Base(owner)), flock.SetFlag(os.O_RDONLY))
	defer func() { _ = probe.Unlock() }()
	free, err := probe.TryRLock()
	return !free && !errors.Is(err, fs.ErrNotExist)
}
