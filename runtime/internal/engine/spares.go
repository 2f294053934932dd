package engine

import "os"

// maxSpares bounds what is kept for reuse, which no pool counts. It is as many
// as the children that run at once by default.
const maxSpares = 16

// keepSpare takes over a mapping, whose length is all that its guests could reach,
// and undoes their writes. Page faults are most of a short run, and the next run
// writes much the same pages. Where the system cannot say exactly which pages
// were written, nothing is reused.
func (i *image) keepSpare(mapping []byte) bool {
	if len(i.spares) == cap(i.spares) {
		return false
	}
	offsets, few := fewWrittenPages(mapping)
	if !few {
		return false
	}
	for _, offset := range offsets {
		i.copyTo(mapping[offset:offset+os.Getpagesize()], offset)
	}
	select {
	case i.spares <- mapping:
		return true
	default:
		return false
	}
}

// takeSpare returns nil if there is none with room for limit bytes.
func (i *image) takeSpare(limit int) []byte {
	select {
	case spare := <-i.spares:
		if cap(spare) >= limit {
			return spare
		}
		unmapMemory(spare)
	default:
	}
	return nil
}
