package workspace

import (
	"context"
	"fmt"
	"io/fs"
	"slices"

	"github.com/airlock/airlock/abi"
)

var errReadOnly = &refusal{code: abi.ToolFailed, kind: "marked read-only"}

// A quota is a number of bytes that may be used up.
type quota struct{ used, limit abi.Size }

func (q *quota) fits(bytes int64) bool { return abi.Size(bytes) <= q.limit-q.used }

func (q *quota) take(bytes int64) bool {
	if !q.fits(bytes) {
		return false
	}
	q.used += abi.Size(bytes)
	return true
}

// A revision is the latest change that an agent made to a file.
type revision struct {
	// left is the file as the change left it.
	left stamp
	// original holds its lines that no agent wrote.
	original spans
}

// commit replaces before, which load returned, with after. A nil version is no
// file. Every change passes here, and one that fails has had no effect.
func (t *target) commit(before, after *version) error {
	bytes, err := t.checkChange(before, after)
	if err != nil {
		return err
	}
	if err := t.meter.settle(); err != nil {
		return err
	}
	if before.equal(after) {
		return nil
	}
	changed := &revision{}
	if before != nil && after != nil {
		changed.original = t.originalLines(&t.node).survivors(before.content, after.content)
	}
	var left fs.FileInfo
	if t.proposals != nil {
		left = t.proposals.apply(t, before, after)
	} else if left, err = t.applyToDisk(after); err != nil {
		return err
	}
	if left != nil {
		changed.left = stampOf(left)
	}
	t.revisions[t.real.String()] = changed
	t.written.take(bytes)
	t.forgetCached()
	return nil
}

// checkChange charges for a change, and returns what it counts for against MaxWritten.
func (t *target) checkChange(before, after *version) (bytes int64, err error) {
	bytes = entryBytes * int64(max(1, len(t.pending)))
	if after != nil {
		if before != nil && before.mode&0o222 == 0 {
			return 0, errReadOnly
		}
		if err := t.checkSize(int64(len(after.content))); err != nil {
			return 0, err
		}
		bytes += int64(len(after.content))
	}
	if before != nil && t.proposals != nil && t.proposals.at(t.real) == nil {
		// The patch will need it.
		bytes += int64(len(before.content))
	}
	if !t.written.fits(bytes) {
		return 0, &refusal{code: abi.TooLarge, kind: fmt.Sprintf("past the limit of %s on all writes (MaxWritten)", t.written.limit)}
	}
	t.meter.add(int(bytes))
	return bytes, nil
}

// removeFolder removes a folder that is empty.
func (t *target) removeFolder() error {
	folder, err := t.openFolder()
	if err != nil {
		return err
	}
	entries, err := t.list(folder, t.real, false)
	closeFolder(folder)
	switch {
	case err != nil:
		return err
	case len(entries) > 0:
		return errNotEmpty
	case t.proposals != nil:
		t.proposals.put(t.real, nil, nil)
	default:
		err = unwritable(t.parent.Remove(t.base()))
	}
	t.forgetCached()
	return err
}

func (t *target) forgetCached() {
	t.indexes.forget(t.real)
	for depth := range t.real {
		t.listings.forget(t.real[:depth])
	}
}

// Changes returns the sorted paths of the files that agents have made, changed
// or removed so far. With [Options.Propose], they are those in the patch.
func (w *Workspace) Changes() (names []string) {
	// Only a context's end makes locked fail.
	_ = w.locked(context.Background(), reading, func() error {
		names = w.changedPaths()
		return nil
	})
	return names
}

func (w *Workspace) changedPaths() (names []string) {
	for name := range w.revisions {
		if proposed := w.proposals.at(splitPath(name)); proposed == nil || !proposed.base.equal(proposed.file()) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
