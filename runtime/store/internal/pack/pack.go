// Package pack stores byte strings so that what they share is kept once.
//
// A text is cut into pieces at points that its content decides, so two texts
// that share a stretch share most of its pieces. A pack holds the pieces that no
// earlier pack had, and refers to the others. The list of references would grow
// with a conversation, so it is cut and shared in the same way, level by level,
// until it is short.
//
// Within its compression and checksum, a pack is unsigned varints and strings,
// each string behind its length:
//
//	pack      = count, piece..., text...
//	text      = 0 (nil) | length + 1, CRC-32C, levels, top list (or the text, at 0 levels)
//	reference = high half of a pack's id, low half, number of the piece
package pack

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// ErrCorrupt says that stored bytes are not as they were written.
var ErrCorrupt = errors.New("stored text does not match its checksum")

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Neither constructor fails with fixed, valid options.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<20), zstd.WithLowerEncoderMem(true))
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(1<<31))
		return d
	})
)

// checksum covers the id too, so that whole bytes in the wrong row are noticed.
func checksum(id int64, data []byte) uint32 {
	return crc32.Update(uint32(id)^uint32(id>>32)<<16, castagnoli, data)
}

// Seal adds a checksum to data.
func Seal(id int64, data []byte) []byte {
	return binary.BigEndian.AppendUint32(data, checksum(id, data))
}

// Unseal undoes [Seal].
func Unseal(id int64, sealed []byte) ([]byte, error) {
	end := len(sealed) - crc32.Size
	if end < 0 || binary.BigEndian.Uint32(sealed[end:]) != checksum(id, sealed[:end]) {
		return nil, ErrCorrupt
	}
	return sealed[:end], nil
}

// Compress compresses data and seals it.
func Compress(id int64, data []byte) []byte { return Seal(id, encoder().EncodeAll(data, nil)) }

// Expand undoes [Compress].
func Expand(id int64, sealed []byte) ([]byte, error) {
	compressed, err := Unseal(id, sealed)
	if err != nil {
		return nil, err
	}
	data, err := decoder().DecodeAll(compressed, nil)
	if err != nil {
		return nil, ErrCorrupt
	}
	return data, nil
}

// A reference names one piece of one pack.
type reference struct {
	pack  int64
	piece int
}

func appendReference(list []byte, r reference) []byte {
	return appendNumbers(list, uint64(r.pack>>32), uint64(uint32(r.pack)), uint64(r.piece))
}

func appendNumbers(data []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		data = binary.AppendUvarint(data, n)
	}
	return data
}

func appendString(data, s []byte) []byte {
	return append(appendNumbers(data, uint64(len(s))), s...)
}

// A scanner reads what the append functions wrote. After a fault it is empty.
type scanner struct {
	rest []byte
	err  error
}

func (s *scanner) number() uint64 {
	n, size := binary.Uvarint(s.rest)
	if size <= 0 {
		s.rest, s.err = nil, ErrCorrupt
		return 0
	}
	s.rest = s.rest[size:]
	return n
}

func (s *scanner) string() []byte {
	length := s.number()
	if length > uint64(len(s.rest)) {
		s.rest, s.err = nil, ErrCorrupt
		return nil
	}
	data := s.rest[:length:length]
	s.rest = s.rest[length:]
	return data
}

func (s *scanner) reference() reference {
	return reference{pack: int64(s.number()<<32 | s.number()), piece: int(s.number())}
}
