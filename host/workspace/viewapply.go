package workspace

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/airlock/airlock/abi"
)

var (
	errMayBeSource = &refusal{code: abi.Denied, kind: "possibly the source of a file that was discarded"}
	errStillThere  = &refusal{code: abi.Denied, kind: "in the place of something that was not removed"}
)

// A step is one change that has been allowed, and is yet to be made.
type step struct {
	// change is nil for the removal of a folder.
	*change
	name path
	// old is what the command was given, or nil for a new file.
	old *staged
	// found is what the workspace had when the step was judged.
	found stamp
	// left and next are a write's file in the view, and its record there.
	left leftover
	next staged
	// obstacle is the path that must be removed before this write, or nil.
	obstacle path
	withheld bool
}

// commit makes the allowed changes. It matches no pattern and compares no
// content, so it is short, and nothing stops it halfway.
func (c *collection) commit() (err error) {
	c.writer.meter = meter{ctx: context.WithoutCancel(c.writer.meter.ctx)}
	// New files go first, since they destroy nothing and the disk may yet refuse one.
	obstacles := map[string]bool{}
	for _, s := range c.writes {
		if s.obstacle != nil {
			obstacles[s.obstacle.String()] = true
		} else if s.old == nil {
			err = errors.Join(err, c.write(s))
		}
	}
	err = errors.Join(err, c.withholdOverwrites())
	for _, s := range c.writes {
		if s.old != nil && !s.withheld {
			err = errors.Join(err, c.write(s))
		}
	}
	inTheWay := func(s *step) bool {
		for depth := range s.name {
			if obstacles[s.name[:depth+1].String()] {
				return true
			}
		}
		return false
	}
	c.remove(inTheWay)
	for _, s := range c.writes {
		if s.obstacle != nil {
			err = errors.Join(err, c.write(s))
		}
	}
	c.remove(func(s *step) bool { return !inTheWay(s) })
	return err
}

// withholdOverwrites keeps a file that was moved to a refused name and then
// replaced, as by "mv a a.bak; mv b a".
func (c *collection) withholdOverwrites() (err error) {
	moved := func(s stamp) stamp { return stamp{id: s.id, size: s.size, modified: s.modified} }
	overwrites := map[stamp]*step{}
	for _, s := range c.writes {
		if s.old != nil {
			overwrites[moved(s.old.copy)] = s
		}
	}
	for _, file := range slices.Clone(c.refused) {
		// What took its place is refused in turn, and may have been moved too.
		for s := overwrites[moved(file)]; s != nil && !s.withheld; s = overwrites[moved(s.left.stamp)] {
			s.withheld = true
			err = errors.Join(err, c.throwAway(s.old, s.left, errMayBeSource))
		}
	}
	return err
}

// remove withholds every removal once a file has been refused. Any of them
// could be its source, since a command can edit or pack what it moves.
func (c *collection) remove(due func(*step) bool) {
	for _, s := range c.removals {
		if !due(s) {
			continue
		}
		if len(c.refused) > 0 {
			c.discard(s.name, errMayBeSource, notRemoved+", but a command that only removes it will do so")
		} else if err := c.perform(s); err != nil {
			c.discard(s.name, err, notRemoved)
		} else {
			delete(c.going, s.name.String())
		}
	}
}

// write commits a file, and makes the command's own the view's copy of it.
func (c *collection) write(s *step) error {
	if s.obstacle != nil && c.going[s.obstacle.String()] {
		return c.throwAway(s.old, s.left, errStillThere)
	}
	if err := c.perform(s); err != nil {
		return c.throwAway(s.old, s.left, err)
	}
	// The copy lets go of the step, which holds the content.
	next := s.next
	next.planned = planned{name: s.name, source: s.revision.left}
	next.revision, next.copy, next.undone = s.revision, s.left.stamp, s.left.mode != viewMode(s.revision.left.mode)
	c.copies[s.name.String()] = &next
	// The folders on its way are the workspace's now.
	for folder := s.name.parent(); len(folder) > 0 && c.copies[folder.String()] == nil; folder = folder.parent() {
		c.copies[folder.String()] = &staged{planned: planned{name: folder, source: stamp{mode: fs.ModeDir}}}
		delete(c.scratch, folder.String())
	}
	return nil
}

// perform makes a step's change, if its path still leads to what was judged.
func (c *collection) perform(s *step) error {
	found, err := c.writer.resolve(s.name)
	t := &target{found}
	defer t.close()
	switch {
	case err != nil && !t.absent:
		return err
	case t.links > 0 || !slices.Equal(t.real, s.name) || t.absent != (s.old == nil):
		return errOvertaken
	case s.change == nil && t.info.IsDir():
		return t.removeFolder()
	case s.change == nil, !t.absent && stampOf(t.info) != s.found:
		return errOvertaken
	}
	if err := t.perform(s.change); err != nil {
		return err
	}
	c.outcome.Applied = append(c.outcome.Applied, s.name.String())
	return nil
}
