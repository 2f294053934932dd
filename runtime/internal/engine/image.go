package engine

import (
	"bytes"
	"os"
	"slices"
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

// copyTo fills target with what an instance starts with at an offset.
func (i *image) copyTo(target []byte, offset int) {
	clear(target[copy(target, i.bytes[min(offset, len(i.bytes)):]):])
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
