package workspace

import (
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

const kept = "; it stays for later commands only"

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
}

func (v *view) collect(r *request) (Outcome, error) {
	if err := r.findExcluded(); err != nil {
		return Outcome{}, err
	}
	found, err := v.scan()
	if err != nil {
		return Outcome{}, err
	}
	c := &collection{view: v, writer: r.as("Write"), editor: r.as("Edit"), earlier: v.scratch}
	v.scratch = map[string]stamp{}
	// Removals come first, as a file may give way to a folder of its name.
	c.takeRemovals(found)
	for _, left := range found {
		if old := v.copies[left.name.String()]; old == nil {
			err = c.takeNew(left)
		} else {
			err = c.takeChanged(old, left)
		}
		if err != nil {
			break
		}
	}
	slices.Sort(c.outcome.Applied)
	c.outcome.Applied = slices.Compact(c.outcome.Applied)
	slices.SortStableFunc(c.outcome.Discarded, func(a, b Discard) int { return strings.Compare(a.Path, b.Path) })
	return c.outcome, errors.Join(err, v.emptyTrash())
}

func (c *collection) discard(name path, why error, fate string) {
	refused := c.writer.refusalOf(why)
	c.outcome.Discarded = append(c.outcome.Discarded, Discard{Path: name.String(), Reason: "it is " + refused.kind + fate, Grant: refused.grant})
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
		old := removed[name]
		delete(c.copies, name)
		if err := c.remove(old); err != nil {
			c.discard(old.name, err, "; it was not removed")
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
		why = c.change(old, left)
	}
	if why == nil {
		return nil
	}
	c.discard(left.name, why, "; the change was undone")
	old.undone = true
	return c.trash(inView(left.name.String()))
}

func kindRefusal(mode fs.FileMode) error {
	if mode.Type() == fs.ModeSymlink {
		return errIsLink
	}
	return &refusal{code: abi.Unsupported, kind: kindOf(mode)}
}

func (c *collection) takeNew(left leftover) error {
	name := left.name.String()
	var why error
	switch {
	case tooDeep(left.name):
		why = errTooDeep
	case left.mode.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0:
		why = kindRefusal(left.mode)
	case left.mode.IsRegular() && !c.size.take(left.size):
		why = errViewFull
	default:
		if why = c.keepOrCreate(left); why == nil {
			return nil
		}
	}
	c.discard(left.name, why, "; it was thrown away")
	return c.trash(inView(name))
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
		if why = c.create(left); why == nil || errors.Is(why, errTaken) {
			return why
		}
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
