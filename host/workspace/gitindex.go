package workspace

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash"
)

// The layout of git's index, as gitformat-index(5) gives it.
const (
	indexHeaderBytes = 12
	indexStatBytes   = 40
	// These two are bits of the first byte of an entry's flags.
	assumeUnchanged = 0x80
	extendedFlags   = 0x40
)

var (
	errBadIndex   = errors.New("git's index is damaged, or of an unknown version")
	errSplitIndex = errors.New("git's index is split (core.splitIndex), so hidden files cannot be masked in it")
)

// maskIndex tells git to assume that the hidden files are unchanged. It would
// otherwise take them for deleted, and print them in a diff.
func maskIndex(index []byte, checksum hash.Hash, hidden func(path) bool) ([]byte, error) {
	if len(index) < indexHeaderBytes+checksum.Size() || !bytes.HasPrefix(index, []byte("DIRC")) {
		return nil, errBadIndex
	}
	format, count := binary.BigEndian.Uint32(index[4:]), binary.BigEndian.Uint32(index[8:])
	if format < 2 || format > 4 {
		return nil, errBadIndex
	}
	index = bytes.Clone(index[:len(index)-checksum.Size()])
	entries := indexReader{rest: index[indexHeaderBytes:], flagsAt: indexStatBytes + checksum.Size(), compressed: format == 4}
	for range count {
		flags, ok := entries.next()
		if !ok {
			return nil, errBadIndex
		}
		if name := splitPath(string(entries.name)); tooDeep(name) || hidden(name) {
			*flags |= assumeUnchanged
		}
	}
	masked, err := appendRequiredExtensions(bytes.Clone(index[:len(index)-len(entries.rest)]), entries.rest)
	if err != nil {
		return nil, err
	}
	checksum.Write(masked)
	return checksum.Sum(masked), nil
}

// appendRequiredExtensions drops the optional ones, which cache facts about the real folder.
func appendRequiredExtensions(index, extensions []byte) ([]byte, error) {
	const headerBytes = 8
	for len(extensions) > 0 {
		if len(extensions) < headerBytes || int64(binary.BigEndian.Uint32(extensions[4:])) > int64(len(extensions)-headerBytes) {
			return nil, errBadIndex
		}
		extension := extensions[:headerBytes+int(binary.BigEndian.Uint32(extensions[4:]))]
		if bytes.HasPrefix(extension, []byte("link")) {
			return nil, errSplitIndex
		}
		if extension[0] < 'A' || extension[0] > 'Z' {
			index = append(index, extension...)
		}
		extensions = extensions[len(extension):]
	}
	return index, nil
}

type indexReader struct {
	rest    []byte
	flagsAt int
	// compressed says that each name is given as a change to the one before.
	compressed bool
	name       []byte
}

// next passes an entry, sets name, and returns the first byte of its flags.
func (r *indexReader) next() (flags *byte, ok bool) {
	at := r.flagsAt + 2
	if len(r.rest) < at+2 {
		return nil, false
	}
	if flags = &r.rest[r.flagsAt]; *flags&extendedFlags != 0 {
		at += 2
	}
	dropped := len(r.name)
	if r.compressed {
		dropped = -1
		for more := true; more; at++ {
			if at >= len(r.rest) || dropped > len(r.name) {
				return nil, false
			}
			dropped, more = (dropped+1)<<7|int(r.rest[at]&0x7F), r.rest[at]&0x80 != 0
		}
	}
	length := bytes.IndexByte(r.rest[at:], 0)
	if length < 0 || dropped > len(r.name) || len(r.name)-dropped+length > maxPathBytes {
		return nil, false
	}
	r.name = append(r.name[:len(r.name)-dropped], r.rest[at:at+length]...)
	if at += length + 1; !r.compressed {
		at = (at + 7) &^ 7
	}
	if at > len(r.rest) {
		return nil, false
	}
	r.rest = r.rest[at:]
	return flags, true
}
