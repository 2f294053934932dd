package engine

import (
	"bytes"
	"os"
	"slices"
)

// Bounds on what is kept for reuse, which no pool counts.
const (
	maxSpares     = 4
	maxSpareDirty = 1 << 20
	maxSpareSize  = 32 << 20
)

// An image is a snapshot's memory.
type image struct {
	// bytes must not be written. Where there is a file, they are a view of it.
	bytes []byte
	// file is what instances map. Without one, they copy bytes.
	file *os.File
	// spares are mappings that finished runs left, and that equal the image again.
	spares chan []byte
}

func newImage(memory []byte, mustCopy bool) *image {
	if !mustCopy && len(memory) > 0 {
		if file, err := imageFile(); err == nil {
			if view, err := fill(file, memory); err == nil {
				return &image{bytes: view, file: file, spares: make(chan []byte, maxSpares)}
			}
			_ = file.Close()
		}
	}
	return &image{bytes: slices.Clone(memory)}
}

// fill leaves holes for runs of zeros, which are most of a new heap.
func fill(file *os.File, memory []byte) (view []byte, err error) {
	zeros := make([]byte, 16<<10)
	for at := 0; at < len(memory); at += len(zeros) {
		if piece := memory[at : at+len(zeros)]; !bytes.Equal(piece, zeros) {
			if _, err := file.WriteAt(piece, int64(at)); err != nil {
				return nil, err
			}
		}
	}
	if err := file.Truncate(int64(len(memory))); err != nil {
		return nil, err
	}
	return mapReadOnly(file, len(memory))
}

// takeSpare returns nil if there is none of at least limit bytes.
func (i *image) takeSpare(limit int) []byte {
	select {
	case spare := <-i.spares:
		if len(spare) >= limit {
			return spare
		}
		unmapMemory(spare)
	default:
	}
	return nil
}

// keepSpare takes over a mapping of which a guest could reach used bytes, and
// undoes its writes. Page faults are most of a short run, and the next run
// writes much the same pages. Where the system cannot say exactly which pages
// were written, nothing is reused.
func (i *image) keepSpare(mapping []byte, used int) bool {
	if len(i.spares) == cap(i.spares) || used > maxSpareSize {
		return false
	}
	pageSize := os.Getpagesize()
	offsets, known := privatePages(mapping[:used])
	if !known || len(offsets)*pageSize > maxSpareDirty {
		return false
	}
	for _, offset := range offsets {
		page := mapping[offset : offset+pageSize]
		clear(page[copy(page, i.bytes[min(offset, len(i.bytes)):]):])
	}
	select {
	case i.spares <- mapping:
		return true
	default:
		return false
	}
}

func (i *image) close() {
	if i.file == nil {
		return
	}
	for len(i.spares) > 0 {
		unmapMemory(<-i.spares)
	}
	unmapMemory(i.bytes)
	_ = i.file.Close()
}
