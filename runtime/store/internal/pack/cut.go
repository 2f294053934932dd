package pack

import "math/rand/v2"

// Pieces average about 320 bytes. Readers do not depend on how a text was cut.
const (
	minPiece = 64
	maxPiece = 2048
	cutBits  = 8
)

// gear is fixed, so that every process cuts a text at the same points.
var gear = func() (table [256]uint64) {
	random := rand.NewPCG(1, 2)
	for i := range table {
		table[i] = random.Uint64()
	}
	return table
}()

// cut returns the length of text's first piece. Each shift drops a byte from the
// rolling hash, so a cut depends on the 64 bytes before it alone.
func cut(text []byte) int {
	text = text[:min(len(text), maxPiece)]
	var hash uint64
	for i, b := range text {
		hash = hash<<1 + gear[b]
		if hash>>(64-cutBits) == 0 && i >= minPiece {
			return i + 1
		}
	}
	return len(text)
}
