// Package leak tells whether a result repeats a long stretch of what tools returned.
package leak

import "iter"

const (
	// Texts are compared without their white space, in blocks of this many bytes.
	block = 64
	// stretch is how many blocks in a row make a leak: about 1,000 bytes of prose.
	stretch = 12
	// entryBytes is about what a block's hash takes in a map.
	entryBytes = 24

	base = 0x100000001b3
)

// A Probe remembers tools' output as a hash for each block. The zero value knows none.
type Probe struct{ blocks map[uint64]struct{} }

// Add remembers a text, and returns the memory that this took, in bytes.
func (p *Probe) Add(text string) int64 {
	if len(text) < block*stretch {
		return 0
	}
	if p.blocks == nil {
		p.blocks = map[uint64]struct{}{}
	}
	before := len(p.blocks)
	for at, hash := range hashes(text) {
		if at%block == 0 {
			p.blocks[hash] = struct{}{}
		}
	}
	return int64(len(p.blocks)-before) * entryBytes
}

// Empty reports whether nothing could be found.
func (p *Probe) Empty() bool { return len(p.blocks) == 0 }

// Finds reports whether text holds a stretch of what was added.
func (p *Probe) Finds(text string) bool {
	// A copy may begin anywhere, so each alignment has a count of its own.
	var inARow [block]int
	for at, hash := range hashes(text) {
		count := &inARow[at%block]
		if _, known := p.blocks[hash]; !known {
			*count = 0
		} else if *count++; *count == stretch {
			return true
		}
	}
	return false
}

// hashes yields a rolling hash of the block that starts at each position.
func hashes(text string) iter.Seq2[int, uint64] {
	return func(yield func(int, uint64) bool) {
		var recent [block]byte
		var hash uint64
		oldest, seen := uint64(1), 0
		for range block {
			oldest *= base
		}
		for i := range len(text) {
			if text[i] <= ' ' {
				continue
			}
			hash = hash*base + uint64(text[i]) - oldest*uint64(recent[seen%block])
			recent[seen%block] = text[i]
			if seen++; seen >= block && !yield(seen-block, hash) {
				return
			}
		}
	}
}
