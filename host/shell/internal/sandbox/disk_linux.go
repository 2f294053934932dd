package sandbox

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// A diskWatch measures how much a job's two writable folders have grown.
type diskWatch struct {
	limits  Limits
	folders []watchedFolder
}

type watchedFolder struct {
	path string
	// size, and the free space of its disk, when the job began.
	size, free int64
}

func newDiskWatch(ctx context.Context, job Job) *diskWatch {
	d := &diskWatch{limits: job.Limits}
	for _, path := range []string{job.Dir, job.Cache} {
		if path != "" {
			size, _ := FolderSize(ctx, path)
			d.folders = append(d.folders, watchedFolder{path, size, freeSpace(path)})
		}
	}
	return d
}

func freeSpace(path string) int64 {
	var stat unix.Statfs_t
	if unix.Statfs(path, &stat) != nil {
		return 0
	}
	return int64(stat.Bfree) * int64(stat.Bsize) //nolint:unconvert // Bsize differs by processor.
}

// check returns an [Overrun] if the folders have grown by too much.
func (d *diskWatch) check(ctx context.Context) error { return d.checkWith(ctx, 0) }

func (d *diskWatch) checkWith(ctx context.Context, growth int64) error {
	for _, folder := range d.folders {
		size, whole := FolderSize(ctx, folder.path)
		grown := size - folder.size
		if !whole {
			// A job can lock a folder. Then it answers for the whole disk's growth.
			grown = max(grown, folder.free-freeSpace(folder.path))
		}
		growth += grown
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if growth > int64(d.limits.Disk) {
		return &Overrun{"disk", fmt.Sprintf("added more than %s of files", d.limits.Disk)}
	}
	return nil
}

// watch checks until ctx ends or the limit is passed, using a fifth of a core at most.
func (d *diskWatch) watch(ctx context.Context, dog *watchdog) error {
	const shortestPause = 100 * time.Millisecond
	for pause := shortestPause; ; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
		began := time.Now()
		if err := d.checkWith(ctx, dog.namelessBytes()); err != nil {
			return err
		}
		pause = max(shortestPause, 4*time.Since(began))
	}
}
