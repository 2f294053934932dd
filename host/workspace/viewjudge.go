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

func (c *collection) judgeRemoval(old *staged) error {
	if old.link != "" {
		return errIsLink
	}
	t, err := c.writer.locateExactly(old.name)
	if err != nil {
		return err
	}
	defer t.close()
	s := &step{name: old.name, old: old}
	switch {
	case t.absent:
		return nil
	case t.info.IsDir() != old.source.mode.IsDir():
		return errOvertaken
	case t.info.IsDir():
		err = t.checkEmpty(c.going)
	default:
		var before *version
		if before, err = t.loadAsShown(old); err == nil {
			s.found = stampOf(t.info)
			s.change, err = t.reserve(before, nil, 1)
		}
	}
	if err == nil {
		c.removals, c.going[old.name.String()] = append(c.removals, s), true
	}
	return err
}

// reserve is prepare for one of several changes, which must fit in MaxWritten together.
func (t *target) reserve(before, after *version, names int) (*change, error) {
	prepared, err := t.prepare(before, after, names)
	if err == nil {
		t.written.take(prepared.bytes)
	}
	return prepared, err
}

func (c *collection) judgeChange(old *staged, left leftover) error {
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
	mode := asPrivateAs(left.mode, withExecutable(before.mode, isExecutable(left.mode)))
	return c.allowWrite(t, &step{old: old, found: stampOf(t.info), left: left}, before, &version{content, mode})
}

func (c *collection) judgeCreation(left leftover) error {
	t, obstacle, err := c.locateNew(left.name)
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
	mode := asPrivateAs(left.mode, withExecutable(newFileMode, isExecutable(left.mode)))
	return c.allowWrite(t, &step{left: left, obstacle: obstacle}, nil, &version{content, mode})
}

// locateNew is locateExactly for the workspace as it will be after the removals.
// The obstacle is the one among them that is at name or on the way to it.
func (c *collection) locateNew(name path) (t *target, obstacle path, err error) {
	for depth := range name {
		if obstacle = name[:depth+1]; !c.going[obstacle.String()] {
			continue
		}
		if inGitFolder(name) {
			return nil, nil, errInGit
		}
		t = &target{&resolver{request: c.writer, node: node{location: location{name, name}}, pending: name[depth:], absent: true}}
		if err = c.writer.checkWrite(name); err == nil {
			err = t.admitWrite(nil)
		}
		return t, obstacle, err
	}
	t, err = c.writer.locateExactly(name)
	return t, nil, err
}

func (c *collection) allowWrite(t *target, s *step, before, after *version) (err error) {
	var folders []string
	for depth := len(t.real) - len(t.pending) + 1; depth < len(t.real); depth++ {
		if folder := t.real[:depth].String(); !c.coming[folder] {
			folders = append(folders, folder)
		}
	}
	if s.change, err = t.reserve(before, after, 1+len(folders)); err != nil {
		return err
	}
	for _, folder := range folders {
		c.coming[folder] = true
	}
	s.name, s.next = s.left.name, staged{digest: sha256.Sum256(after.content), isKey: startsWithKey(after.content)}
	c.writes = append(c.writes, s)
	return nil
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
