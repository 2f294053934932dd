package engine

import "os"

// No fuel pays for looking through a guest's pages, so only small memories are
// reused or packed.
const (
	maxSurveyed = 32 << 20
	maxWritten  = 1 << 20
)

// fewWrittenPages returns the offsets of the pages of a mapping that may differ
// from its image, unless they are many or the system cannot tell.
func fewWrittenPages(mapping []byte) (offsets []int, few bool) {
	if len(mapping) > maxSurveyed {
		return nil, false
	}
	offsets, known := privatePages(mapping)
	return offsets, known && len(offsets)*os.Getpagesize() <= maxWritten
}
