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

// A change has been judged and paid for.
type change struct {
	// base is the file that it replaces, if a patch will need that.
	base, after *version
	revision    *revision
	// bytes is what it counts for against MaxWritten.
	bytes int64
}

// commit replaces before, which load returned, with after. A nil version is no
// file. A change that fails has had no effect.
func (t *target) commit(before, after *version) error {
	prepared, err := t.prepare(before, after, max(1, len(t.pending)))
	if err != nil {
		return err
	}
	if err := t.meter.settle(); err != nil || before.equal(after) {
		return err
	}
	return t.perform(prepared)
}

// prepare does all the work for a change that has no effect yet. Every change
// passes here. It touches so many names, counting the folders that it makes.
func (t *target) prepare(before, after *version, names int) (*change, error) {
	bytes, err := t.checkChange(before, after, names)
	if err != nil {
		return nil, err
	}
	prepared := &change{after: after, revision: &revision{}, bytes: bytes}
	if t.proposals != nil {
		prepared.base = before
	}
	switch {
	case after == nil:
	case before == nil:
		err = t.checkContent(nil, after.content)
	default:
		if err = t.checkContent(before.content, after.content); err == nil && t.meter.alive() {
			prepared.revision.original = t.originalLines(&t.node).survivors(before.content, after.content)
		}
	}
	return prepared, err
}

func (t *target) perform(c *change) (err error) {
	var left fs.FileInfo
	if t.proposals != nil {
		left = t.proposals.apply(t, c.base, c.after)
	} else if left, err = t.applyToDisk(c.after); err != nil {
		return err
	}
	if left != nil {
		c.revision.left = stampOf(left)
	}
	t.revisions[t.real.String()] = c.revision
	t.written.take(c.bytes)
	t.forgetCached()
	return nil
}

// checkChange charges for a change, and returns what it counts for against MaxWritten.
func (t *target) checkChange(before, after *version, names int) (bytes int64, err error) {
	bytes = entryBytes * int64(names)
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

// checkEmpty refuses a folder that holds anything but the paths that are going.
func (t *target) checkEmpty(going map[string]bool) error {
	folder, err := t.openFolder()
	if err != nil {
		return err
	}
	defer closeFolder(folder)
	entries, err := t.list(folder, t.real, false)
	if slices.ContainsFunc(entries, func(e entry) bool { return !going[t.real.child(e.name()).String()] }) {
		return errNotEmpty
	}
	return err
}

// removeFolder removes a folder that is empty.
func (t *target) removeFolder() error {
	err := t.checkEmpty(nil)
	switch {
	case err != nil:
		return err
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
// It waits for a command in [Workspace.Stage].
func (w *Workspace) Changes() (names []string) {
	w.atRest(func() { names = w.changedPaths() })
	return names
}

// atRest calls read when no command and no write is under way.
func (w *Workspace) atRest(read func()) {
	// Only a context's end makes these fail.
	_ = w.stage.turn.Acquire(context.Background(), 1)
	defer w.stage.turn.Release(1)
	_ = w.locked(context.Background(), reading, func() error {
		read()
		return nil
	})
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
