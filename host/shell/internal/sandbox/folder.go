package sandbox

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// FolderSize sums the files below dir, and reports whether it could see them
// all. A job may be changing them meanwhile.
func FolderSize(ctx context.Context, dir string) (size int64, whole bool) {
	// The final dot makes a named pipe fail, where opening it would block.
	root, err := os.OpenRoot(dir + string(filepath.Separator) + ".")
	if err != nil {
		return 0, false
	}
	defer func() { _ = root.Close() }()
	m := measure{ctx: ctx, whole: true}
	m.folder(root, 0)
	return m.size, m.whole
}

type measure struct {
	ctx   context.Context
	size  int64
	whole bool
}

// ok notes an error, unless it only says that something is gone.
func (m *measure) ok(err error) bool {
	m.whole = m.whole && (err == nil || errors.Is(err, io.EOF) || errors.Is(err, fs.ErrNotExist))
	return err == nil
}

func (m *measure) folder(root *os.Root, depth int) {
	// An empty file takes room too, and each level holds descriptors open.
	const leastBytes, maxDepth = 4096, 128
	if depth > maxDepth {
		m.whole = false
		return
	}
	listing, err := root.Open(".")
	if !m.ok(err) {
		return
	}
	defer func() { _ = listing.Close() }()
	for m.ok(m.ctx.Err()) {
		names, err := listing.Readdirnames(256)
		for _, name := range names {
			info, err := root.Lstat(name)
			if !m.ok(err) {
				continue
			}
			if m.size += max(info.Size(), leastBytes); !info.IsDir() {
				continue
			}
			if below, err := root.OpenRoot(name + string(filepath.Separator) + "."); m.ok(err) {
				m.folder(below, depth+1)
				_ = below.Close()
			}
		}
		if !m.ok(err) {
			return
		}
	}
}
