package sqlite

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/airlock/airlock/runtime/store/internal/record"
)

const (
	pageSize  = 4096
	logSuffix = "-wal"
)

// locate makes the store's folder, and returns the one name that every process
// has for the file, since its log and locks are found by that name.
func locate(path string) (string, error) {
	if path == "" {
		return "", errors.New("the store needs a path")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return path, fmt.Errorf("the store %s is not a file", path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return path, err
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target, nil
	}
	dir, err := filepath.EvalSymlinks(filepath.Dir(path))
	return filepath.Join(dir, filepath.Base(path)), err
}

// prepareFiles creates the file, whose mode SQLite gives to those that it adds.
// It never opens one that exists: to close it would drop this process's locks on it.
func (s *Store) prepareFiles() error {
	size, logged := sizeOf(s.path), sizeOf(s.path+logSuffix)
	switch {
	case size == 0 && logged > 0:
		// SQLite would start afresh, and delete the log.
		return record.Damage("the file is empty or missing, but its log is not")
	case size%pageSize != 0 && logged == 0:
		return record.Damage("the file was cut short, or is no store")
	}
	file, err := os.OpenFile(s.path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err == nil {
		return file.Close()
	}
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	for _, path := range []string{s.path, s.path + logSuffix, s.path + "-shm"} {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode().Perm()&0o077 != 0 {
			if err := os.Chmod(path, info.Mode().Perm()&0o700); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

func sizeOf(path string) int64 {
	if info, err := os.Stat(path); err == nil {
		return info.Size()
	}
	return 0
}

// A flusher lets callers that wait at the same time share one sync.
type flusher struct {
	asked atomic.Int64
	mu    sync.Mutex
	done  int64
}

// flush makes every commit so far outlast a power cut. Commits are in the log
// until SQLite has moved them to the main file and synced that. Syncing the log
// from here, and not as part of a commit, keeps other writers going meanwhile.
func (s *Store) flush() error {
	f := &s.flusher
	ticket := f.asked.Add(1)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.done >= ticket {
		return nil
	}
	covered := f.asked.Load()
	log, err := os.OpenFile(s.path+logSuffix, os.O_WRONLY, 0)
	if err != nil {
		return s.explain(err)
	}
	if err := errors.Join(log.Sync(), log.Close()); err != nil {
		return s.explain(err)
	}
	f.done = covered
	return nil
}
