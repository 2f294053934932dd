package engine

import (
	"encoding/binary"
	"os"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The kernel's page map has 64 bits for each page of the process.
const (
	pagePresent  = 1 << 63
	pageSwapped  = 1 << 62
	pageFromFile = 1 << 61
)

// pageMap is nil unless the page map has passed a trial, since sandboxed and
// emulated kernels may lack it or make it up.
var pageMap = sync.OnceValue(func() *os.File {
	file, err := os.Open("/proc/self/pagemap")
	if err != nil {
		return nil
	}
	if !tellsWrittenPages(file) {
		_ = file.Close()
		return nil
	}
	return file
})

// tellsWrittenPages reads one page of an image, and writes one inside it and one past its end.
func tellsWrittenPages(pageMap *os.File) bool {
	const size = 64 << 10
	trial := newImage(slices.Repeat([]byte{1}, 2*size), false)
	defer trial.close()
	mapping, err := mapMemory(trial, 4*size)
	if err != nil {
		return false
	}
	defer unmapMemory(mapping)
	mapping[size], mapping[3*size] = mapping[0]+1, 1
	offsets, known := readPageMap(pageMap, mapping)
	return known && slices.Equal(offsets, []int{size, 3 * size})
}

// privatePages returns the offsets of the pages of a private mapping that may
// differ from what it was mapped from.
func privatePages(mapping []byte) (offsets []int, known bool) {
	if file := pageMap(); file != nil {
		return readPageMap(file, mapping)
	}
	return nil, false
}

func readPageMap(pageMap *os.File, mapping []byte) (offsets []int, known bool) {
	pageSize := os.Getpagesize()
	if len(mapping)%pageSize != 0 {
		return nil, false
	}
	firstPage := int64(uintptr(unsafe.Pointer(unsafe.SliceData(mapping))) / uintptr(pageSize))
	buffer := entryBuffers.Get().(*[]byte)
	defer entryBuffers.Put(buffer)
	size := len(mapping) / pageSize * 8
	*buffer = slices.Grow((*buffer)[:0], size)
	entries := (*buffer)[:size]
	if _, err := pageMap.ReadAt(entries, firstPage*8); err != nil {
		return nil, false
	}
	offsets = make([]int, 0, 64)
	for at := 0; at < len(entries); at += 8 {
		entry := binary.NativeEndian.Uint64(entries[at:])
		if entry&pageSwapped != 0 || entry&(pagePresent|pageFromFile) == pagePresent {
			offsets = append(offsets, at/8*pageSize)
		}
	}
	return offsets, true
}

var entryBuffers = sync.Pool{New: func() any { return new([]byte) }}

// revertPages frees pages of a private mapping, which then read as what they were
// mapped from. If it fails, as on locked memory, they stay as they are.
func revertPages(pages []byte) {
	if len(pages) > 0 {
		_ = unix.Madvise(pages, unix.MADV_DONTNEED)
	}
}
