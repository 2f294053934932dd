package extism

import (
	"errors"
	"io/fs"
	"os"

	"github.com/tetratelabs/wazero/experimental/sys"
	wasi "github.com/tetratelabs/wazero/sys"
)

// fenced is a mounted folder that links do not lead out of, as they do from
// wazero's own. A path is checked and then used, so another process could race it.
type fenced struct {
	files sys.FS
	root  *os.Root
}

// inside runs action if every path, with its links followed, stays in the folder.
func (f fenced) inside(action func() sys.Errno, paths ...string) sys.Errno {
	for _, path := range paths {
		if _, err := f.root.Stat("./" + path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return sys.EACCES
		}
	}
	return action()
}

func (f fenced) OpenFile(path string, flag sys.Oflag, perm fs.FileMode) (file sys.File, errno sys.Errno) {
	errno = f.inside(func() sys.Errno { file, errno = f.files.OpenFile(path, flag, perm); return errno }, path)
	return file, errno
}

func (f fenced) Lstat(path string) (stat wasi.Stat_t, errno sys.Errno) {
	errno = f.inside(func() sys.Errno { stat, errno = f.files.Lstat(path); return errno }, path)
	return stat, errno
}

func (f fenced) Stat(path string) (stat wasi.Stat_t, errno sys.Errno) {
	errno = f.inside(func() sys.Errno { stat, errno = f.files.Stat(path); return errno }, path)
	return stat, errno
}

func (f fenced) Readlink(path string) (target string, errno sys.Errno) {
	errno = f.inside(func() sys.Errno { target, errno = f.files.Readlink(path); return errno }, path)
	return target, errno
}

func (f fenced) Mkdir(path string, perm fs.FileMode) sys.Errno {
	return f.inside(func() sys.Errno { return f.files.Mkdir(path, perm) }, path)
}

func (f fenced) Chmod(path string, perm fs.FileMode) sys.Errno {
	return f.inside(func() sys.Errno { return f.files.Chmod(path, perm) }, path)
}

func (f fenced) Rename(from, to string) sys.Errno {
	return f.inside(func() sys.Errno { return f.files.Rename(from, to) }, from, to)
}

func (f fenced) Rmdir(path string) sys.Errno {
	return f.inside(func() sys.Errno { return f.files.Rmdir(path) }, path)
}

func (f fenced) Unlink(path string) sys.Errno {
	return f.inside(func() sys.Errno { return f.files.Unlink(path) }, path)
}

func (f fenced) Link(from, to string) sys.Errno {
	return f.inside(func() sys.Errno { return f.files.Link(from, to) }, from, to)
}

func (f fenced) Utimens(path string, accessed, modified int64) sys.Errno {
	return f.inside(func() sys.Errno { return f.files.Utimens(path, accessed, modified) }, path)
}

// Symlink is refused, because other programs would follow the link.
func (fenced) Symlink(_, _ string) sys.Errno { return sys.EPERM }
