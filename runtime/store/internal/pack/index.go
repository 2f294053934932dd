package pack

import (
	"hash/crc32"
	"hash/maphash"
	"sync"
)

const (
	// maxTop is the longest text, or list of references, that is kept uncut.
	maxTop = 128
	// generation is how many pieces an index is sure to remember: some 300 MiB of text.
	generation = 1 << 20
)

// A key stands for a piece. Its seeds never leave the process, so no guest can aim at a collision.
type key [2]uint64

var seeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func keyOf(piece []byte) key {
	return key{maphash.Bytes(seeds[0], piece), maphash.Bytes(seeds[1], piece)}
}

// An Index knows the pieces of packs that are stored, and that will be deleted
// together. To forget a piece costs only space. The zero value is empty, and
// it is safe for concurrent use.
type Index struct {
	mu         sync.Mutex
	young, old map[key]reference
}

func (x *Index) find(k key) (reference, bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	r, found := x.young[k]
	if !found {
		if r, found = x.old[k]; found {
			x.remember(k, r)
		}
	}
	return r, found
}

func (x *Index) remember(k key, r reference) {
	if x.young == nil || len(x.young) >= generation {
		x.young, x.old = map[key]reference{}, x.young
	}
	x.young[k] = r
}

// Add lets later packs refer to p. Call it only once p is stored.
func (x *Index) Add(p *Pack) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for k, r := range p.fresh {
		x.remember(k, r)
	}
}

// Restore is [Index.Add] for a pack that was read back.
func (x *Index) Restore(id int64, data []byte) error {
	read, err := parse(id, data)
	if err != nil {
		return err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	for i, piece := range read.pieces {
		x.remember(keyOf(piece), reference{id, i})
	}
	return nil
}

// A Pack is some texts, ready to be stored under its ID.
type Pack struct {
	ID   int64
	Data []byte

	pieces []byte
	fresh  map[key]reference
}

// Pack encodes texts, leaving out the pieces that x knows.
func (x *Index) Pack(id int64, texts ...[]byte) *Pack {
	p := &Pack{ID: id, fresh: map[key]reference{}}
	var tops []byte
	for _, text := range texts {
		if text == nil {
			tops = appendNumbers(tops, 0)
			continue
		}
		top, levels := text, uint64(0)
		for ; len(top) > maxTop; levels++ {
			top = p.list(x, top)
		}
		tops = appendString(appendNumbers(tops, uint64(len(text))+1, uint64(crc32.Checksum(text, castagnoli)), levels), top)
	}
	p.Data = Compress(id, append(append(appendNumbers(nil, uint64(len(p.fresh))), p.pieces...), tops...))
	return p
}

// list returns references to the pieces of text, and keeps those that are new.
func (p *Pack) list(x *Index, text []byte) (list []byte) {
	for len(text) > 0 {
		piece := text[:cut(text)]
		text = text[len(piece):]
		k := keyOf(piece)
		r, known := p.fresh[k]
		if !known {
			r, known = x.find(k)
		}
		if !known {
			r = reference{p.ID, len(p.fresh)}
			p.fresh[k], p.pieces = r, appendString(p.pieces, piece)
		}
		list = appendReference(list, r)
	}
	return list
}
