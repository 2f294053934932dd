package engine

import "math/bits"

const (
	// heapStart keeps 0 free to mean "no block", and makes offsets near it trap.
	heapStart = 64
	// blockBytes is what the host keeps about one block.
	blockBytes = 96

	// PDKs free a block that the host has freed, and read one that they have,
	// which Extism's kernel forgives until it reuses the place. So places rest first.
	maxResting      = 64
	maxRestingBytes = 1 << 20
)

// A span is a range of a heap.
type span struct{ offset, length uint64 }

func (s span) overlaps(other span) bool {
	return s.offset < other.offset+other.length && other.offset < s.offset+s.length
}

// A heap is the memory through which a plugin and its host pass values. It
// holds data only: which blocks exist is kept beside it, where no store reaches.
// Every operation takes constant time, or is charged by size.
type heap struct {
	in     *Instance
	memory *linearMemory
	// top is the end of the last place.
	top uint64
	// lengths has each live block by offset, and vacant the free places by size.
	lengths      map[uint64]uint64
	vacant       map[uint64][]uint64
	resting      []span
	restingBytes uint64
	// places counts the blocks that have had a place of their own.
	places int64

	input, output, failure span
}

// placeSize rounds up to whole words and by at most an eighth, so that places can be reused.
func placeSize(length uint64) uint64 {
	step := uint64(1) << max(bits.Len64(length)-4, 3)
	return (length + step - 1) &^ (step - 1)
}

// reset frees everything. What was there stays, as it does after a free.
func (h *heap) reset() {
	h.in.hold(-h.places * blockBytes)
	*h = heap{in: h.in, memory: h.memory, top: heapStart, lengths: map[uint64]uint64{}, vacant: map[uint64][]uint64{}}
}

func (h *heap) alloc(length uint64) (offset uint64) {
	if length == 0 {
		return 0
	}
	// No limit is near this, and it keeps the sums from wrapping.
	size := placeSize(min(length, 1<<60))
	if places := h.vacant[size]; len(places) > 0 {
		offset, h.vacant[size] = places[len(places)-1], places[:len(places)-1]
	} else {
		// As in linear memory, what was once reached stays counted.
		growth := max(int64(h.top+size)-int64(len(h.memory.bytes)), 0)
		if h.in.hold(growth + blockBytes); growth > 0 {
			h.memory.Reallocate(h.top + size)
		}
		offset, h.top, h.places = h.top, h.top+size, h.places+1
	}
	h.lengths[offset] = length
	return offset
}

func (h *heap) free(offset uint64) {
	length, live := h.lengths[offset]
	if !live {
		return
	}
	delete(h.lengths, offset)
	if offset == h.input.offset {
		h.input.length = 0
	}
	h.resting = append(h.resting, span{offset, placeSize(length)})
	h.restingBytes += placeSize(length)
	for len(h.resting) > maxResting || h.restingBytes > maxRestingBytes {
		place := h.resting[0]
		h.resting, h.restingBytes = h.resting[1:], h.restingBytes-place.length
		// It is usual to free the output before returning, and it is read afterwards.
		if !place.overlaps(h.output) && !place.overlaps(h.failure) {
			h.vacant[place.length] = append(h.vacant[place.length], place.offset)
		}
	}
}

// view returns a range of the heap, or traps. The next alloc may move it.
func (h *heap) view(s span) []byte {
	if s.length == 0 {
		return nil
	}
	if s.offset < heapStart || s.offset > h.top || s.length > h.top-s.offset {
		h.in.must(h.in.trapped("the plugin used %d bytes at offset %d, outside the memory that it allocated", s.length, s.offset))
	}
	return h.memory.bytes[s.offset : s.offset+s.length]
}

// find returns the block that starts at offset, or traps. Offset 0 is the empty block.
func (h *heap) find(offset uint64) span {
	length, live := h.lengths[offset]
	if !live && offset != 0 {
		h.in.must(h.in.trapped("the plugin passed the offset %d, where no block starts", offset))
	}
	return span{offset, length}
}

// read returns a view of a block, and charges for one pass over it.
func (h *heap) read(offset uint64) []byte {
	block := h.find(offset)
	h.in.must(h.in.Burn(int64(block.length / 8)))
	return h.view(block)
}

// write puts data in a new block.
func write[T string | []byte](h *heap, data T) (offset uint64) {
	h.in.must(h.in.Burn(int64(len(data) / 8)))
	offset = h.alloc(uint64(len(data)))
	copy(h.view(span{offset, uint64(len(data))}), data)
	return offset
}
