package server

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
)

const retryWhenBusy = time.Second

// admission keeps the jobs of one server, within its bounds. Each tenant's are the package tenant's.
type admission struct {
	maxRuns int
	room    func() int64

	mu   sync.Mutex
	byID map[string]*job
	// promised is the memory of roots that are admitted and not yet in the runtime's pool.
	promised int64
	closed   bool
}

func (a *admission) get(id string) *job {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.byID[id]
}

func (a *admission) all() []*job {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Collect(maps.Values(a.byID))
}

func (a *admission) hasBegun(id string) bool {
	j := a.get(id)
	return j != nil && j.begun.Load()
}

// admit gives a job its place. One that is exempt has nothing to run, and only tidies up.
func (a *admission) admit(j *job, exempt bool) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case a.closed:
		return errShuttingDown
	case a.byID[j.id] != nil:
		return store.ErrStale
	case exempt:
	case len(a.byID) >= a.maxRuns:
		return refuse(busy, "the server has as many runs going as it takes").after(retryWhenBusy)
	}
	a.byID[j.id] = j
	return nil
}

// promise sets memory aside for a job's root. A job that is alone always gets it, so
// that one too large for the pool fails for that, and is not told to try again.
func (a *admission) promise(j *job, bytes int64) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.promised+bytes > a.room() && a.anyStarted() {
		return refuse(busy, "the server has no memory free for another run").after(retryWhenBusy)
	}
	a.promised += bytes
	j.promised, j.hasRoom = bytes, true
	return nil
}

func (a *admission) anyStarted() bool {
	for _, j := range a.byID {
		if j.hasRoom {
			return true
		}
	}
	return false
}

// redeem notes that the pool now counts a job's root.
func (a *admission) redeem(j *job) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.promised -= j.promised
	j.promised = 0
}

func (a *admission) remove(j *job) {
	a.redeem(j)
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.byID, j.id)
}

func (a *admission) close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.closed = true
}

func (a *admission) isClosed() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.closed
}

// A watchedJournal tells admission of a root's first request, the first sure sign that it is in the pool.
type watchedJournal struct {
	journal.Journal
	jobs *admission
}

func (w watchedJournal) Intend(ctx context.Context, writer journal.Writer, seq int, intent journal.Intent) error {
	if seq == 0 && writer.Path == lineage.Root {
		if j := w.jobs.get(writer.Run); j != nil {
			j.begun.Store(true)
			w.jobs.redeem(j)
		}
	}
	return w.Journal.Intend(ctx, writer, seq, intent)
}
