package engine

import (
	"os"
	"slices"
	"sync"
)

// maxSpares bounds what is kept for reuse, which no pool counts. It is as many
// as the children that run at once by default.
const maxSpares = 16

// spares are the mappings of an image that finished runs left. Page faults are
// most of a short run, and the next run writes much the same pages.
type spares struct {
	image  *image
	wipers sync.WaitGroup

	mu sync.Mutex
	// used still hold what a guest wrote, and clean equal the image again. A mapping's
	// length is the most that any of its guests could reach: a wiped page still takes memory.
	used, clean [][]byte
	// count includes those that are being wiped.
	count int
}

// keep takes over a mapping. It is wiped in the background, since the run's
// result need not wait for that.
func (s *spares) keep(mapping []byte) bool {
	if s == nil || len(mapping) > maxSurveyed {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.count == maxSpares {
		return false
	}
	s.count++
	s.used = append(s.used, mapping)
	s.wipers.Go(s.wipeOne)
	return true
}

// take returns a mapping that equals the image, or nil if there is none of at least limit bytes.
func (s *spares) take(limit int) []byte {
	if s == nil {
		return nil
	}
	spare := s.pop(&s.clean)
	if spare == nil {
		// On a busy machine no wiper may have had its turn.
		s.wipeOne()
		if spare = s.pop(&s.clean); spare == nil {
			return nil
		}
	}
	if cap(spare) < limit {
		s.discard(spare)
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count--
	return spare
}

// wipeOne undoes a guest's writes. Where the system cannot say exactly which
// pages were written, nothing is reused.
func (s *spares) wipeOne() {
	mapping := s.pop(&s.used)
	if mapping == nil {
		return
	}
	offsets, few := fewWrittenPages(mapping)
	if !few {
		s.discard(mapping)
		return
	}
	for _, offset := range offsets {
		s.image.copyTo(mapping[offset:offset+os.Getpagesize()], offset)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clean = append(s.clean, mapping)
}

func (s *spares) pop(list *[][]byte) (mapping []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(*list) > 0 {
		mapping = (*list)[0]
		*list = slices.Delete(*list, 0, 1)
	}
	return mapping
}

func (s *spares) discard(mapping []byte) {
	unmapMemory(mapping)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count--
}

// close must come after the last keep. Each of those started a wiper, so none is left used.
func (s *spares) close() {
	s.wipers.Wait()
	for _, mapping := range s.clean {
		unmapMemory(mapping)
	}
	s.clean = nil
}
