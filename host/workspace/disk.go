package workspace

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"

	"github.com/airlock/airlock/abi"
)

var errOvertaken = &refusal{code: abi.ToolFailed, kind: "no longer as it was, since something else changed it meanwhile"}

// unwritable words a failed write. It is no denial, as no grant would help.
func unwritable(err error) error {
	if _, worded := errors.AsType[*refusal](err); worded || err == nil {
		return err
	}
	return &refusal{code: abi.ToolFailed, kind: "unwritable (" + cause(err).Error() + ")"}
}

// applyToDisk works from the folder that was opened while the path was judged,
// so a link that is swapped in later leads nowhere. It returns the new file.
func (t *target) applyToDisk(after *version) (left fs.FileInfo, err error) {
	switch {
	case t.absent:
		left, err = t.create(t.parent, t.pending, after)
	case after != nil:
		left, err = replace(t.parent, t.base(), t.info, after)
	default:
		if err = checkUnchanged(t.parent, t.base(), t.info); err == nil {
			err = t.parent.Remove(t.base())
		}
	}
	return left, unwritable(err)
}

// create makes a file and the folders on its way, or else none of them.
func (t *target) create(parent *os.Root, names path, file *version) (left fs.FileInfo, err error) {
	if len(names) == 1 {
		return replace(parent, names[0], nil, file)
	}
	if err := parent.Mkdir(names[0], 0o777); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = parent.Remove(names[0]) // The first error is the one to report.
		}
	}()
	made := node{location: location{real: names[:1]}, parent: parent}
	if made.info, err = parent.Lstat(names[0]); err != nil {
		return nil, err
	}
	// An excluded path that led nowhere may lead to the new folder.
	if excluded, err := identify(t.exclusions); err != nil || isAmong(excluded, made.info) {
		return nil, errExcluded
	}
	folder, err := made.openFolder()
	if err != nil {
		return nil, err
	}
	defer release(folder)
	return t.create(folder, names[1:], file)
}

// replace renames a new file over old, which is nil if there is none. Readers
// see one or the other, and old's other hard links keep their content.
func replace(folder *os.Root, name string, old fs.FileInfo, file *version) (fs.FileInfo, error) {
	// The system's mask decides who else may use a new file.
	mode := fs.FileMode(0o666)
	if old != nil {
		mode = 0o600
	} else if isExecutable(file.mode) {
		mode = 0o777
	}
	mode = asPrivateAs(file.mode, mode)
	temporary := ".airlock-" + rand.Text() + ".tmp"
	handle, err := folder.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return nil, err
	}
	if err = errors.Join(fill(handle, old, file), handle.Close()); err == nil {
		err = checkUnchanged(folder, name, old)
	}
	if err == nil {
		err = folder.Rename(temporary, name)
	}
	if err != nil {
		_ = folder.Remove(temporary) // The first error is the one to report.
		return nil, err
	}
	// The write has happened. Without a stamp, the file only stops being evidence.
	left, _ := folder.Lstat(name)
	return left, nil
}

// asPrivateAs closes mode to the group, and to others, if they may not read model.
func asPrivateAs(model, mode fs.FileMode) fs.FileMode {
	for _, class := range []fs.FileMode{0o070, 0o007} {
		if model&class&0o444 == 0 {
			mode &^= class
		}
	}
	return mode
}

func fill(handle *os.File, old fs.FileInfo, file *version) error {
	if _, err := handle.Write(file.content); err != nil || old == nil {
		return err
	}
	keepOwner(handle, old)
	if err := handle.Chmod(file.mode); err != nil {
		return err
	}
	// A crash must not leave an empty file where the old one was.
	return handle.Sync()
}

func checkUnchanged(folder *os.Root, name string, old fs.FileInfo) error {
	now, err := folder.Lstat(name)
	switch {
	case err != nil && !isMissing(err):
		return err
	case (err == nil) != (old != nil), old != nil && stampOf(now) != stampOf(old):
		return errOvertaken
	}
	return nil
}
