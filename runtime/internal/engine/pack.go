package engine

import (
	"os"
	"slices"
	"sync"
	"time"
)

// A guest changes a few bytes on each of many pages. While it waits, the host
// keeps only those bytes and gives the pages back to the system.

// Packing and unpacking take half a millisecond of a core. After shorter waits,
// a busy server spent a fifth of its time on them.
const defaultPackAfter = 2 * time.Second

const lineSize = 32

// A line is a piece of memory that differs from the image.
type line struct {
	offset uint32
	bytes  [lineSize]byte
}

// onePacker keeps a crowd of waiting guests from taking more than a core.
var onePacker sync.Mutex

// packAfter packs the memory if the wait lasts. Nothing may touch it until wake returns.
func (m *linearMemory) packAfter(delay time.Duration) (wake func()) {
	if m.mapping == nil || m.from.file == nil {
		return func() {}
	}
	var mu sync.Mutex
	awake := false
	timer := time.AfterFunc(delay, func() {
		onePacker.Lock()
		defer onePacker.Unlock()
		mu.Lock()
		defer mu.Unlock()
		if !awake {
			m.pack()
		}
	})
	return func() {
		timer.Stop()
		mu.Lock()
		defer mu.Unlock()
		awake = true
		m.unpack()
	}
}

func (m *linearMemory) pack() {
	offsets, few := fewWrittenPages(m.bytes)
	if !few {
		return
	}
	var lines []line
	original := make([]byte, os.Getpagesize())
	// Pages from start to end are given back in one call.
	var start, end int
	for _, offset := range offsets {
		m.from.copyTo(original, offset)
		more := appendChanges(lines, m.bytes[offset:], original, offset)
		if (len(more)-len(lines))*lineSize > len(original)*3/4 {
			continue
		}
		if offset != end {
			revertPages(m.bytes[start:end])
			start = offset
		}
		lines, end = more, offset+len(original)
	}
	revertPages(m.bytes[start:end])
	m.packed = slices.Clone(lines)
}

func appendChanges(lines []line, page, original []byte, offset int) []line {
	for at := 0; at < len(original); at += lineSize {
		if now := [lineSize]byte(page[at:]); now != [lineSize]byte(original[at:]) {
			lines = append(lines, line{uint32(offset + at), now})
		}
	}
	return lines
}

func (m *linearMemory) unpack() {
	for i := range m.packed {
		copy(m.bytes[m.packed[i].offset:], m.packed[i].bytes[:])
	}
	m.packed = nil
}
