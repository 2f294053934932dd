package bundle

import (
	"bytes"
	"slices"
	"sort"
	"testing"

	"github.com/airlock/airlock/internal/limittest"
)

func TestLimits(t *testing.T) {
	const low = 1 << 20
	read := func(file []byte, limit int) any {
		return limittest.Outcome(Read(t.Context(), bytes.NewReader(file), int64(limit)))
	}
	// replies makes a file whose frames have those many bytes of reply.
	replies := func(sizes ...int) []byte {
		var frames []byte
		for _, size := range sizes {
			frames = append(frames, fields(`{"outcome":{}}`, "", limittest.Text(size), "")...)
		}
		return forge(withFrames(len(sizes)), frames)
	}
	limittest.Lowered(t, "file.entry", 4/entryShare, func(excess int) any { return read(replies(low/4+excess), low) }, "too large", "one entry")
	limittest.Lowered(t, "file.unpacked", frameFactor, func(excess int) any {
		// A frame's own bytes count too.
		sizes := slices.Repeat([]int{low/4 - int(weigh([]byte(`{"outcome":{}}`)))}, 4*frameFactor)
		sizes[0] += excess
		return read(replies(sizes...), low)
	}, "more than 8MiB of frames, once unpacked")

	many := replies(make([]int, 100)...)
	needs := sort.Search(low, func(limit int) bool {
		_, refused := read(many, max(limit, 1)).(error)
		return !refused
	})
	if needs < 100*frameWeight || needs > 110*frameWeight {
		t.Errorf("100 empty frames need %d bytes", needs)
	}
	limittest.Lowered(t, "file.size", DefaultLimit, func(excess int) any { return read(many, needs-excess) }, "too large", "of memory")
}
