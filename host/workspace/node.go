package workspace

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// A location is a path as a guest knows it, and as it is behind any links.
type location struct{ named, real path }

func (l location) child(name string) location {
	return location{l.named.child(name), l.real.child(name)}
}

// A node is a file or folder that has been inspected. It is opened from the
// folder that holds it and must then be the same file, so that swapping in a
// link after the checks gains nothing.
type node struct {
	location
	// parent is nil for a folder that is only proposed.
	parent *os.Root
	info   fs.FileInfo
}

func (n *node) base() string {
	if len(n.real) == 0 {
		return "."
	}
	return n.real[len(n.real)-1]
}

func (n *node) openFolder() (*os.Root, error) {
	if _, proposed := n.info.(*proposal); proposed {
		return nil, nil
	}
	// The final dot makes a named pipe fail, where opening it would block.
	folder, err := n.parent.OpenRoot(n.base() + "/.")
	if err != nil {
		return nil, err
	}
	info, err := folder.Stat(".")
	if err = n.confirm(info, err); err != nil {
		release(folder)
		return nil, err
	}
	return folder, nil
}

func closeFolder(folder *os.Root) {
	if folder != nil {
		release(folder)
	}
}

// An openedFile is the content of a file on disk or of a proposal.
type openedFile interface {
	io.ReaderAt
	io.Closer
}

type proposedContent struct{ *bytes.Reader }

func (proposedContent) Close() error { return nil }

func (n *node) openFile() (openedFile, error) {
	if proposed, ok := n.info.(*proposal); ok {
		return proposedContent{bytes.NewReader(proposed.content)}, nil
	}
	file, err := n.parent.OpenFile(n.base(), os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err = n.confirm(info, err); err != nil {
		release(file)
		return nil, err
	}
	// Another process may have written it just now, and its time decides what is evidence.
	n.info = info
	return file, nil
}

func (n *node) confirm(opened fs.FileInfo, err error) error {
	if err != nil {
		return err
	}
	// A new file can get the number of one that was just removed.
	if !os.SameFile(n.info, opened) || n.info.Mode().Type() != opened.Mode().Type() {
		return errChanged
	}
	n.info = opened
	return nil
}

// release closes what was only read, where a failure loses nothing.
func release(handle interface{ Close() error }) { _ = handle.Close() }
