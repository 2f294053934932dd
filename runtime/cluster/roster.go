package cluster

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/airlock/airlock/runtime/store"
)

// ErrNoWorker is the error of a run that no worker could serve.
var ErrNoWorker = errors.New("no worker is running")

const workerKind = "cluster.worker"

// A roster knows which workers there are. Temporal's own list lacks those that are busy, and keeps dead ones for minutes.
type roster struct {
	shelf store.Shelf
	queue string

	mu      sync.Mutex
	workers []presence
}

// A presence is a worker's word that it is there.
type presence struct {
	Workspaces []string  `json:"workspaces,omitempty"`
	Until      time.Time `json:"until"`
}

// require returns [ErrNoWorker] unless one has the workspace. All have the one without a name.
func (r *roster) require(ctx context.Context, workspace string) (err error) {
	serves := func(w presence) bool {
		return time.Now().Before(w.Until) && (workspace == "" || slices.Contains(w.Workspaces, workspace))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if slices.ContainsFunc(r.workers, serves) {
		return nil
	}
	switch r.workers, err = r.list(ctx); {
	case err != nil || slices.ContainsFunc(r.workers, serves):
		return err
	case workspace == "":
		return ErrNoWorker
	}
	return fmt.Errorf("%w that has the workspace %q", ErrNoWorker, workspace)
}

// list also forgets the workers that are long gone.
func (r *roster) list(ctx context.Context) (workers []presence, _ error) {
	items, err := r.shelf.Items(ctx, store.ItemFilter{Tenant: new(""), Kind: workerKind, Prefix: r.queue + "/"})
	if err != nil {
		return nil, err
	}
	var gone []store.ItemName
	for _, item := range items {
		if worker, err := decode[presence](item); err != nil || time.Since(worker.Until) > time.Hour {
			gone = append(gone, item.ItemName)
		} else {
			workers = append(workers, *worker)
		}
	}
	if gone != nil {
		err = r.shelf.Delete(ctx, gone...)
	}
	return workers, err
}

// join returns a function that says, for as long as it is told, that a worker is there.
func (r *roster) join(workspaces []string) (renew func(context.Context, time.Duration) error) {
	item := store.Item{ItemName: store.ItemName{Kind: workerKind, Key: r.queue + "/" + rand.Text()}}
	return func(ctx context.Context, lasts time.Duration) error {
		stored, err := r.shelf.Item(ctx, item.ItemName)
		if err != nil && !errors.Is(err, store.ErrNoItem) {
			return err
		}
		item.Version = stored.Version
		item.Value, _ = json.Marshal(presence{workspaces, time.Now().Add(lasts)})
		_, err = r.shelf.Put(ctx, item, nil)
		return err
	}
}
