package pack

import (
	"bytes"
	"hash/crc32"
)

const (
	maxCached = 64 << 20
	// maxLevels is more than a text of any size needs.
	maxLevels = 16
)

type parsed struct {
	pieces [][]byte
	tops   []byte
	size   int
}

func parse(id int64, data []byte) (parsed, error) {
	body, err := Expand(id, data)
	if err != nil {
		return parsed{}, err
	}
	s := scanner{rest: body}
	var pieces [][]byte
	for count := s.number(); count > 0 && s.err == nil; count-- {
		pieces = append(pieces, s.string())
	}
	return parsed{pieces, s.rest, len(body)}, s.err
}

// A Reader gives texts back. It keeps the packs that it has read, up to a
// limit, as one request of a conversation needs most of those of the last.
type Reader struct {
	cache  map[int64]parsed
	cached int
}

// A Loader fetches a stored pack.
type Loader func(id int64) ([]byte, error)

func (r *Reader) open(load Loader, id int64) (parsed, error) {
	if p, found := r.cache[id]; found {
		return p, nil
	}
	data, err := load(id)
	if err != nil {
		return parsed{}, err
	}
	p, err := parse(id, data)
	if err != nil {
		return parsed{}, err
	}
	if r.cached += p.size; r.cache == nil || r.cached > maxCached {
		r.cache, r.cached = map[int64]parsed{}, p.size
	}
	r.cache[id] = p
	return p, nil
}

// Texts returns the texts of a pack, in memory of their own.
func (r *Reader) Texts(load Loader, id int64) (texts [][]byte, err error) {
	p, err := r.open(load, id)
	if err != nil {
		return nil, err
	}
	for s := (scanner{rest: p.tops}); len(s.rest) > 0; {
		length := s.number()
		if length == 0 && s.err == nil {
			texts = append(texts, nil)
			continue
		}
		length--
		sum, levels, text := s.number(), s.number(), bytes.Clone(s.string())
		if s.err != nil || levels > maxLevels {
			return nil, ErrCorrupt
		}
		for range levels {
			if text, err = r.join(load, text, length); err != nil {
				return nil, err
			}
		}
		if uint64(len(text)) != length || uint64(crc32.Checksum(text, castagnoli)) != sum {
			return nil, ErrCorrupt
		}
		texts = append(texts, text)
	}
	return texts, nil
}

// join replaces references with their pieces. It opens each pack once, in
// whatever order the list has them, so a full cache cannot make it slow.
func (r *Reader) join(load Loader, list []byte, most uint64) ([]byte, error) {
	var references []reference
	places := map[int64][]int{}
	s := scanner{rest: list}
	for len(s.rest) > 0 {
		next := s.reference()
		places[next.pack], references = append(places[next.pack], len(references)), append(references, next)
	}
	if s.err != nil {
		return nil, s.err
	}
	pieces, size := make([][]byte, len(references)), uint64(0)
	for id, wanted := range places {
		p, err := r.open(load, id)
		if err != nil {
			return nil, err
		}
		for _, place := range wanted {
			number := references[place].piece
			if number < 0 || number >= len(p.pieces) {
				return nil, ErrCorrupt
			}
			if size += uint64(len(p.pieces[number])); size > most {
				return nil, ErrCorrupt
			}
			// A piece must not keep a large pack alive once the cache has let it go.
			pieces[place] = bytes.Clone(p.pieces[number])
		}
	}
	return bytes.Join(pieces, nil), nil
}
