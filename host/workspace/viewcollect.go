package workspace

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
)

var (
	errNotEmpty    = &refusal{code: abi.Unsupported, kind: "a folder that still holds something"}
	errEmptyFolder = &refusal{code: abi.Unsupported, kind: "an empty folder"}
	errIsLink      = &refusal{code: abi.Unsupported, kind: "a link, which commands cannot make, change or remove"}
	errInGit       = &refusal{code: abi.Denied, kind: "part of .git, which commands cannot change"}
	errTaken       = &refusal{code: abi.Denied, kind: "taken by something that the command was not shown"}
	errOnlyMode    = &refusal{code: abi.Unsupported, kind: "changed only in permissions other than the executable bit"}
	errViewFull    = &refusal{code: abi.TooLarge, kind: "too large for the view (MaxViewSize)"}
)

// The fates of what is discarded.
const (
	kept       = "; it stays for later commands only"
	thrownAway = "; it was thrown away"
	undone     = "; the change was undone"
	notRemoved = "; it was not removed"
)

// A collection decides what becomes of one command's changes.
type collection struct {
	*view
	writer, editor *request
	outcome        Outcome
	// earlier is the scratch that the command started with.
	earlier map[string]stamp
	// barred is the latest new folder that nothing can leave. It is reported
	// once, in place of its contents.
	barred struct {
		name     path
		why      error
		reported bool
	}
	// writes and removals have been allowed. A folder's removal follows those of its contents.
	writes, removals []*step
	// going holds the paths of removals, and coming those of the folders that writes will make.
	going, coming map[string]bool
	// refused holds the files whose content does not reach the workspace.
	refused []stamp
}

// collect judges all of a command's changes, which r pays for and can stop, and only then makes any.
func (v *view) collect(r *request) (Outcome, error) {
	if err := r.findExcluded(); err != nil {
		return Outcome{}, err
	}
	found, err := v.scan(&r.meter)
	if err != nil {
		return Outcome{}, err
	}
	c := &collection{
		view: v, writer: r.as("Write"), editor: r.as("Edit"), earlier: v.scratch,
		going: map[string]bool{}, coming: map[string]bool{},
	}
	v.scratch = map[string]stamp{}
	// Judging reserves its share of MaxWritten, and committing takes it.
	unreserved := r.written
	err = c.judge(found)
	r.written = unreserved
	// Once a meter stops, every check fails, so the verdicts mean nothing.
	if err := cmp.Or(c.writer.meter.settle(), c.editor.meter.settle(), r.meter.settle(), err); err != nil {
		return Outcome{}, err
	}
	err = c.commit()
	slices.Sort(c.outcome.Applied)
	slices.SortStableFunc(c.outcome.Discarded, func(a, b Discard) int { return strings.Compare(a.Path, b.Path) })
	return c.outcome, errors.Join(err, v.emptyTrash())
}

func (c *collection) alive() bool { return c.writer.meter.alive() && c.editor.meter.alive() }

func (c *collection) judge(found []leftover) (err error) {
	// Removals are judged first, as a file may give way to a folder of its name.
	c.takeRemovals(found)
	for i := 0; i < len(found) && err == nil && c.alive(); i++ {
		if old := c.copies[found[i].name.String()]; old == nil {
			err = c.takeNew(found[i])
		} else {
			err = c.takeChanged(old, found[i])
		}
	}
	return err
}

func (c *collection) discard(name path, why error, fate string) {
	refused := c.writer.refusalOf(why)
	c.outcome.Discarded = append(c.outcome.Discarded, Discard{Path: name.String(), Reason: "it is " + refused.kind + fate, Grant: refused.grant})
}

// noteRefused remembers a leftover that may be the only copy of something.
func (c *collection) noteRefused(left leftover) {
	if left.mode.IsRegular() || left.mode.IsDir() && tooDeep(left.name) {
		c.refused = append(c.refused, left.stamp)
	}
}

func (c *collection) takeRemovals(found []leftover) {
	removed := maps.Clone(c.copies)
	for _, left := range found {
		old := removed[left.name.String()]
		// A file or link that gave way to another kind of file counts as changed, so it is not lost.
		if old != nil && (old.source.mode.IsDir() == left.mode.IsDir()) {
			delete(removed, left.name.String())
		}
	}
	// A folder sorts before its contents.
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(removed))) {
		if !c.alive() {
			return
		}
		old := removed[name]
		delete(c.copies, name)
		if err := c.judgeRemoval(old); err != nil {
			c.discard(old.name, err, notRemoved)
		}
	}
}

func (c *collection) takeChanged(old *staged, left leftover) error {
	var why error
	switch {
	case left.mode.IsDir(), old.link != "" && old.link == left.link, left.stamp == old.copy:
		return nil
	case old.link != "":
		why = errIsLink
	case !left.mode.IsRegular():
		why = kindRefusal(left.mode)
	default:
		why = c.judgeChange(old, left)
	}
	if why == nil {
		return nil
	}
	return c.throwAway(old, left, why)
}

// throwAway takes a leftover out of the view. If it replaced old, the next command gets that back.
func (c *collection) throwAway(old *staged, left leftover, why error) error {
	fate := thrownAway
	if old != nil {
		old.undone, fate = true, undone
	}
	c.discard(left.name, why, fate)
	if !errors.Is(why, errOnlyMode) {
		c.noteRefused(left)
	}
	return c.trash(inView(left.name.String()))
}

func kindRefusal(mode fs.FileMode) error {
	if mode.Type() == fs.ModeSymlink {
		return errIsLink
	}
	return &refusal{code: abi.Unsupported, kind: kindOf(mode)}
}

func (c *collection) takeNew(left leftover) error {
	var why error
	switch {
	case tooDeep(left.name):
		why = errTooDeep
	case left.mode.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0:
		why = kindRefusal(left.mode)
	// What earlier commands left is counted again, so that it cannot pile up.
	case !c.size.take(entryBytes), left.mode.IsRegular() && !c.size.take(left.size):
		why = errViewFull
	default:
		if why = c.keepOrCreate(left); why == nil {
			return nil
		}
	}
	return c.throwAway(nil, left, why)
}

// keepOrCreate returns an error only for what may neither leave the view nor stay in it.
func (c *collection) keepOrCreate(left leftover) error {
	name := left.name.String()
	earlier, known := c.earlier[name]
	unchanged := known && (earlier == left.stamp || earlier.mode.IsDir() && left.mode.IsDir())
	within := c.barred.name != nil && len(left.name) > len(c.barred.name) && slices.Equal(left.name[:len(c.barred.name)], c.barred.name)
	if !within && left.mode.IsDir() {
		if why := c.checkFolder(left.name); why != nil {
			c.barred.name, c.barred.why, c.barred.reported, within = left.name, why, false, true
		}
	}
	var why error
	switch {
	case unchanged:
	case within:
		if !c.barred.reported {
			c.discard(c.barred.name, c.barred.why, kept)
		}
		c.barred.reported = true
	case left.empty:
		why = errEmptyFolder
	case left.link != "":
		why = errIsLink
	case !left.mode.IsDir():
		if why = c.judgeCreation(left); why == nil || errors.Is(why, errTaken) {
			return why
		}
	}
	if !unchanged {
		c.noteRefused(left)
	}
	if c.scratch[name] = left.stamp; why != nil {
		c.discard(left.name, why, kept)
	}
	return nil
}

// checkFolder says why nothing in a new folder can leave the view.
func (c *collection) checkFolder(name path) error {
	if inGitFolder(name) {
		return errInGit
	}
	if !c.writer.granted(reaches, name) {
		return c.writer.outsideGrant(name)
	}
	return nil
}
