package workspace

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/airlock/airlock/abi"
)

// views are the stages of a set. No stage passes from one run to another.
type views struct {
	most   int
	places *semaphore.Weighted

	mu sync.Mutex
	// refusal is why no command may run, if it is set.
	refusal error
	// kept is in order of use, the oldest first.
	kept []*keptView
	// leftover is the first failure to remove one.
	leftover error
}

type keptView struct {
	*stage
	owner *visit
	busy  bool
}

func newViews(most int, dirs map[string]string) *views {
	vs := &views{most: most, places: semaphore.NewWeighted(int64(most))}
	temp, _ := filepath.Abs(os.TempDir())
	for _, dir := range dirs {
		// Other runs could read a view there, and so could those of other processes.
		if inside, err := filepath.Rel(dir, resolveExisting(temp)); err == nil && filepath.IsLocal(inside) {
			vs.refusal = abi.Errorf(abi.Unsupported, "no command can run, since the host's temporary folder lies in a workspace: TMPDIR moves it")
		}
	}
	return vs
}

// take waits for a place, and returns the owner's stage, or a new one.
func (vs *views) take(ctx context.Context, owner *visit) (*keptView, error) {
	if err := vs.places.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	vs.mu.Lock()
	if err := vs.refusal; err != nil {
		vs.mu.Unlock()
		vs.places.Release(1)
		return nil, err
	}
	var evicted *keptView
	own := vs.remove(func(k *keptView) bool { return k.owner == owner })
	if own == nil {
		own = &keptView{owner: owner, stage: &stage{turn: semaphore.NewWeighted(1), limit: owner.stage.limit}}
	}
	if len(vs.kept) == vs.most {
		// One is idle, since the caller holds a place.
		evicted = vs.remove(func(k *keptView) bool { return !k.busy })
	}
	own.busy, vs.kept = true, append(vs.kept, own)
	vs.mu.Unlock()
	vs.discard(evicted)
	return own, nil
}

func (vs *views) handBack(k *keptView) {
	vs.mu.Lock()
	k.busy = false
	vs.mu.Unlock()
	vs.places.Release(1)
}

// drop removes the stage of a visit that is over.
func (vs *views) drop(owner *visit) {
	vs.mu.Lock()
	dropped := vs.remove(func(k *keptView) bool { return k.owner == owner })
	vs.mu.Unlock()
	vs.discard(dropped)
}

func (vs *views) remove(wanted func(*keptView) bool) *keptView {
	at := slices.IndexFunc(vs.kept, wanted)
	if at < 0 {
		return nil
	}
	found := vs.kept[at]
	vs.kept = slices.Delete(vs.kept, at, at+1)
	return found
}

// discard leaves a failure for close to report, since it is no fault of the next run's.
func (vs *views) discard(k *keptView) {
	if k == nil {
		return
	}
	err := k.close()
	vs.mu.Lock()
	defer vs.mu.Unlock()
	vs.leftover = cmp.Or(vs.leftover, err)
}

func (vs *views) close() error {
	vs.mu.Lock()
	vs.refusal = fs.ErrClosed
	vs.mu.Unlock()
	// Only a context's end makes this fail.
	_ = vs.places.Acquire(context.Background(), int64(vs.most))
	defer vs.places.Release(int64(vs.most))
	vs.mu.Lock()
	defer vs.mu.Unlock()
	err := vs.leftover
	for _, k := range vs.kept {
		err = errors.Join(err, k.close())
	}
	vs.kept = nil
	return err
}
