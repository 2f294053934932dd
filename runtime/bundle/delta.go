package bundle

import (
	"encoding/binary"
	"fmt"
)

const (
	// reach is how far back a request can copy from: several of the largest default size.
	reach = 16 << 20
	// leastCopy is the shortest stretch that is worth a copy.
	leastCopy = 64
)

// A history is the end of a record's requests so far, joined. A request is
// stored as new bytes and copies from it. The compressor alone would not do: it
// loses sight of a text that is only ever repeated, and stores it again.
type history struct {
	tail []byte
	// start is the offset of tail in all the requests.
	start int64
	// latest has the offset of each anchor's last occurrence. Only a writer keeps it.
	latest map[uint32]int64
}

func (h *history) add(request []byte) {
	if excess := len(h.tail) - reach; excess > reach/2 {
		h.tail, h.start = append(h.tail[:0], h.tail[excess:]...), h.start+int64(excess)
	}
	h.tail = append(h.tail, request...)
}

// An anchor is a place that the bytes before it mark out, so it is found again wherever they move.
type anchor struct {
	at  int
	key uint32
}

// anchorsOf finds about one in 256 bytes.
func anchorsOf(data []byte) (anchors []anchor) {
	var hash uint64
	next := 0
	for at, c := range data {
		if hash = hash<<1 + (uint64(c)+1)*0x9e3779b97f4a7c15; hash>>56 == 0 && at >= next {
			anchors, next = append(anchors, anchor{at, uint32(hash >> 38)}), at+leastCopy/4
		}
	}
	return anchors
}

func (h *history) encode(request []byte) (steps []byte) {
	anchors, done := anchorsOf(request), 0
	oldest := max(len(h.tail)-reach, 0)
	for _, a := range anchors {
		offset, known := h.latest[a.key]
		if a.at < done || !known || offset-h.start < int64(oldest) {
			continue
		}
		from, begin, end := int(offset-h.start), a.at, a.at
		for end < len(request) && from+end-a.at < len(h.tail) && request[end] == h.tail[from+end-a.at] {
			end++
		}
		for begin > done && from > oldest && request[begin-1] == h.tail[from-1] {
			begin, from = begin-1, from-1
		}
		if end-begin >= leastCopy {
			steps, done = appendStep(steps, request[done:begin], end-begin, len(h.tail)-from), end
		}
	}
	if h.add(request); h.latest == nil {
		h.latest = map[uint32]int64{}
	}
	for _, a := range anchors {
		h.latest[a.key] = h.start + int64(len(h.tail)-len(request)+a.at)
	}
	return appendStep(steps, request[done:], 0, 0)
}

func appendStep(steps, added []byte, copied, distance int) []byte {
	for _, number := range []int{len(added), copied, distance} {
		steps = binary.AppendUvarint(steps, uint64(number))
	}
	return append(steps, added...)
}

func (h *history) decode(steps []byte, most int64) (request []byte, _ error) {
	for len(steps) > 0 {
		var numbers [3]uint64
		for i := range numbers {
			number, size := binary.Uvarint(steps)
			if size <= 0 {
				return nil, damaged("a request is not whole")
			}
			numbers[i], steps = number, steps[size:]
		}
		added, copied, distance := numbers[0], numbers[1], numbers[2]
		if added > uint64(len(steps)) || distance > uint64(min(len(h.tail), reach)) || copied > distance {
			return nil, damaged("a request copies bytes that are not there")
		}
		if uint64(len(request))+added+copied > uint64(most) {
			return nil, fmt.Errorf("%w: a request has more than the %d bytes that the limit allows", ErrTooLarge, most)
		}
		request = append(append(request, steps[:added]...), h.tail[len(h.tail)-int(distance):][:copied]...)
		steps = steps[added:]
	}
	h.add(request)
	return request, nil
}
