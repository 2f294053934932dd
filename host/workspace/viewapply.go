package workspace

import (
	"crypto/sha256"
	"errors"
	"io/fs"
	"slices"
)

// locateExactly is locate for a path of the view, where links have been followed already.
func (r *request) locateExactly(name path) (*target, error) {
	if inGitFolder(name) {
		return nil, errInGit
	}
	t, err := r.locate(name)
	if errors.Is(err, errLinkLeaves) || errors.Is(err, errLinkStrays) || errors.Is(err, errBelowFile) {
		return nil, errTaken
	} else if err != nil {
		return nil, err
	}
	if t.links > 0 || !slices.Equal(t.named, t.real) {
		t.close()
		return nil, errTaken
	}
	return t, nil
}

// loadAsShown returns the target's file, if it is still what the command was given.
func (t *target) loadAsShown(old *staged) (*version, error) {
	before, err := t.load()
	if err == nil && (before == nil || sha256.Sum256(before.content) != old.digest || isExecutable(before.mode) != isExecutable(old.source.mode)) {
		return nil, errOvertaken
	}
	return before, err
}

func (c *collection) remove(old *staged) error {
	if old.link != "" {
		return errIsLink
	}
	t, err := c.writer.locateExactly(old.name)
	if err != nil {
		return err
	}
	defer t.close()
	switch {
	case t.absent:
		return nil
	case t.info.IsDir() != old.source.mode.IsDir():
		return errOvertaken
	case t.info.IsDir():
		return t.removeFolder()
	}
	before, err := t.loadAsShown(old)
	if err == nil {
		err = t.commit(before, nil)
	}
	if err == nil {
		c.outcome.Applied = append(c.outcome.Applied, old.name.String())
	}
	return err
}

func (c *collection) change(old *staged, left leftover) error {
	if !c.size.take(max(0, left.size-old.copy.size)) {
		return errViewFull
	}
	content, err := c.readBack(c.writer, left)
	if err != nil {
		return err
	}
	if sha256.Sum256(content) == old.digest && isExecutable(left.mode) == isExecutable(old.copy.mode) {
		if left.mode != old.copy.mode {
			return errOnlyMode
		}
		old.copy = left.stamp
		return nil
	}
	t, err := c.editor.locateExactly(left.name)
	if err != nil {
		var writeErr error
		if t, writeErr = c.writer.locateExactly(left.name); writeErr != nil {
			// The grant that the caller has is the one to explain.
			if !c.editor.granted(matches, left.name) && c.writer.granted(matches, left.name) {
				return writeErr
			}
			return err
		}
	}
	defer t.close()
	before, err := t.loadAsShown(old)
	if err != nil {
		return err
	}
	return c.apply(t, before, &version{content, withExecutable(before.mode, isExecutable(left.mode))}, left)
}

func (c *collection) create(left leftover) error {
	t, err := c.writer.locateExactly(left.name)
	if err != nil {
		return err
	}
	defer t.close()
	if !t.absent {
		return errTaken
	}
	content, err := c.readBack(c.writer, left)
	if err != nil {
		return err
	}
	return c.apply(t, nil, &version{content, withExecutable(newFileMode, isExecutable(left.mode))}, left)
}

// withExecutable lets those who may read a file run it, or lets nobody.
func withExecutable(mode fs.FileMode, executable bool) fs.FileMode {
	switch {
	case executable == isExecutable(mode):
		return mode
	case executable:
		return mode | 0o100 | mode&0o044>>2
	}
	return mode &^ 0o111
}

// apply commits a file, and makes the command's own the view's copy of it.
func (c *collection) apply(t *target, before, after *version, left leftover) error {
	if err := t.commit(before, after); err != nil {
		return err
	}
	name := left.name.String()
	c.outcome.Applied = append(c.outcome.Applied, name)
	changed := t.revisions[name]
	c.copies[name] = &staged{
		planned:  planned{name: left.name, source: changed.left},
		revision: changed,
		copy:     left.stamp,
		digest:   sha256.Sum256(after.content),
		isKey:    startsWithKey(after.content),
		undone:   left.mode != viewMode(changed.left.mode),
	}
	// The folders on its way are the workspace's now.
	for folder := left.name.parent(); len(folder) > 0 && c.copies[folder.String()] == nil; folder = folder.parent() {
		c.copies[folder.String()] = &staged{planned: planned{name: folder, source: stamp{mode: fs.ModeDir}}}
		delete(c.scratch, folder.String())
	}
	return nil
}
