package sqlite

import (
	"hash/crc32"
	"slices"
	"testing"

	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/internal/sample"
)

func TestStorageGrowsWithNewTextAlone(t *testing.T) {
	sample.SkipUnderRace(t)
	grow := func(turns int) (stored, onDisk int64) {
		s := openAt(t, freshPath(t), store.Options{})
		noError(t, s.emptyLog())
		empty, c := sizeOf(s.path), sample.Converse(t, s, sample.RootOf("run"), turns, 400)
		var read []uint32
		for frame, err := range s.Frames(t.Context(), c.Writer) {
			noError(t, err)
			read = append(read, crc32.ChecksumIEEE(frame.Intent.Request))
		}
		if !slices.Equal(read, c.Requests) {
			t.Error("the requests have changed")
		}
		noError(t, s.emptyLog())
		return sample.BytesOf(t, s, "run"), sizeOf(s.path) - empty
	}
	short, shortFile := grow(50)
	long, longFile := grow(500)
	t.Logf("50 turns: %d bytes, %d on disk; 500 turns: %d and %d", short, shortFile, long, longFile)
	// Ten times the turns send about 90 times the bytes.
	if long > 13*short || longFile > 13*shortFile {
		t.Errorf("ten times the turns took %.1f times the bytes", float64(long)/float64(short))
	}
}
