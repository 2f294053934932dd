package bundle

import (
	"fmt"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/internal/jsonshape"
)

// DefaultLimit is the limit of [Read] where none is given.
const DefaultLimit = 512 << 20

const (
	// One entry may take a quarter of the limit. All frames, which are unpacked
	// one at a time, may take eight times the limit.
	entryShare, frameFactor = 4, 8
	// These are what a part and a frame take in a reader's memory, beside their bytes.
	partWeight, frameWeight = 256, 1024
	// These are the same for an item of a JSON list, and a member of an object.
	itemWeight, memberWeight = 384, 32
)

// An allowance is a number of bytes that a file may make its reader spend.
type allowance struct {
	left, whole int64
	of          string
}

func (a *allowance) spend(bytes int64) error {
	if a.left -= bytes; a.left < 0 {
		return fmt.Errorf("%w: it takes more than %s %s", ErrTooLarge, abi.Size(a.whole), a.of)
	}
	return nil
}

// weigh estimates the memory that decoded JSON takes, since two bytes can make a whole struct.
func weigh(data []byte) int64 {
	shape := jsonshape.Of(data)
	return int64(len(data)) + itemWeight*int64(shape.Items) + memberWeight*int64(shape.Members)
}
