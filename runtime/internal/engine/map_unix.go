//go:build linux || darwin

package engine

import (
	"math/bits"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Reserving each instance's whole limit takes a 64-bit address space.
const canMap = bits.UintSize == 64

const readWrite = unix.PROT_READ | unix.PROT_WRITE

// mapMemory reserves limit bytes of zeros, and lays the image over their start
// copy-on-write. Only pages that the guest writes take memory of their own.
func mapMemory(from *image, limit int) ([]byte, error) {
	size := uintptr(max(limit, len(from.bytes), 1))
	base, err := unix.MmapPtr(-1, 0, nil, size, readWrite, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		return nil, err
	}
	mapping := unsafe.Slice((*byte)(base), size)
	avoidHugePages(mapping)
	if from.file == nil {
		copy(mapping, from.bytes)
	} else {
		_, err = unix.MmapPtr(int(from.file.Fd()), 0, base, uintptr(len(from.bytes)), readWrite, unix.MAP_PRIVATE|unix.MAP_FIXED)
	}
	if err != nil {
		unmapMemory(mapping)
		return nil, err
	}
	return mapping, nil
}

func mapReadOnly(file *os.File, size int) ([]byte, error) {
	base, err := unix.MmapPtr(int(file.Fd()), 0, nil, uintptr(size), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(base), size), nil
}

// unmapMemory frees the mapping up to its capacity.
func unmapMemory(mapping []byte) {
	_ = unix.MunmapPtr(unsafe.Pointer(unsafe.SliceData(mapping)), uintptr(cap(mapping)))
}
