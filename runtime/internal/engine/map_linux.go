package engine

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func imageFile() (*os.File, error) {
	if !canMap {
		return nil, errors.ErrUnsupported
	}
	const name = "airlock-snapshot"
	fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

// avoidHugePages keeps a guest's first write from costing 2MiB.
func avoidHugePages(mapping []byte) { _ = unix.Madvise(mapping, unix.MADV_NOHUGEPAGE) }
