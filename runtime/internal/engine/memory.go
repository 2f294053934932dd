package engine

import "slices"

// linearMemory is an instance's memory, as wazero's allocator interface wants
// it. Limits are checked before wazero calls, in allowGrowth.
type linearMemory struct {
	// bytes is what the guest sees. Beyond its length lie the rest of the image and zeros.
	bytes []byte
	// mapping is nil where bytes is on Go's heap. Its length is what earlier runs could reach.
	mapping []byte
	from    *image
	// packed holds what the guest wrote to the pages that were given back.
	packed []line
}

// newMemory starts from an image, or from zeros if that is nil.
func newMemory(from *image, limit int64, mustCopy bool) (*linearMemory, error) {
	if from == nil {
		from = &image{}
	}
	if !canMap || mustCopy {
		return &linearMemory{bytes: slices.Clip(slices.Clone(from.bytes))[:0]}, nil
	}
	mapping := from.takeSpare(int(limit))
	if mapping == nil {
		var err error
		if mapping, err = mapMemory(from, int(limit)); err != nil {
			return nil, err
		}
		mapping = mapping[:0]
	}
	return &linearMemory{bytes: mapping[:0], mapping: mapping, from: from}, nil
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
	if m.mapping != nil && !m.from.keepSpare(m.mapping[:max(len(m.mapping), len(m.bytes))]) {
		unmapMemory(m.mapping)
	}
	*m = linearMemory{}
}
