package engine

import (
	"bytes"
	"os"
	"slices"
)

// An image is a snapshot's memory: in a file that instances map, or else in
// bytes that they copy.
type image struct {
	size  int
	file  *os.File
	bytes []byte
}

func newImage(memory []byte, mustCopy bool) *image {
	if !mustCopy && len(memory) > 0 {
		if file, err := imageFile(); err == nil {
			if writeSparse(file, memory) == nil {
				return &image{size: len(memory), file: file}
			}
			_ = file.Close()
		}
	}
	return &image{size: len(memory), bytes: slices.Clone(memory)}
}

// writeSparse leaves holes for runs of zeros, which are most of a new heap.
func writeSparse(file *os.File, memory []byte) error {
	zeros := make([]byte, 16<<10)
	for at := 0; at < len(memory); at += len(zeros) {
		if piece := memory[at : at+len(zeros)]; !bytes.Equal(piece, zeros) {
			if _, err := file.WriteAt(piece, int64(at)); err != nil {
				return err
			}
		}
	}
	return file.Truncate(int64(len(memory)))
}

func (i *image) close() {
	if i.file != nil {
		_ = i.file.Close()
	}
}

// linearMemory is an instance's memory, as wazero's allocator interface wants
// it. Limits are checked before wazero calls, in allowGrowth.
type linearMemory struct {
	// bytes is what the guest sees. Beyond its length lie the rest of the image and zeros.
	bytes []byte
	// mapping is nil where bytes is on Go's heap.
	mapping []byte
}

// newMemory starts from an image, or from zeros if that is nil.
func newMemory(from *image, limit int64, mustCopy bool) (*linearMemory, error) {
	if from == nil {
		from = &image{}
	}
	if !canMap || mustCopy {
		return &linearMemory{bytes: append(make([]byte, 0, from.size), from.bytes...)[:0]}, nil
	}
	mapping, err := mapMemory(from, int(limit))
	if err != nil {
		return nil, err
	}
	copy(mapping, from.bytes)
	return &linearMemory{bytes: mapping[:0], mapping: mapping}, nil
}

func (m *linearMemory) Reallocate(size uint64) []byte {
	if size > uint64(cap(m.bytes)) {
		if m.mapping != nil {
			return nil
		}
		m.bytes = slices.Grow(m.bytes[:cap(m.bytes)], int(size)-cap(m.bytes))
	}
	m.bytes = m.bytes[:size]
	return m.bytes[:size:size]
}

// Free does nothing. wazero does not call it on every path, so the instance calls release.
func (*linearMemory) Free() {}

func (m *linearMemory) release() {
	if m.mapping != nil {
		unmapMemory(m.mapping)
	}
	*m = linearMemory{}
}
