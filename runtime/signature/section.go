package signature

import (
	"bytes"
	"encoding/binary"
)

const (
	header        = "\x00asm\x01\x00\x00\x00"
	customSection = 0
)

// A span holds the offsets of a custom section, and of what follows its name.
type span struct{ start, body, end int }

// eachSignature visits the signature sections, and reports whether the module is
// a header and whole sections. It reads sizes more freely than WebAssembly does,
// so that it misses no section that a runtime would see.
func eachSignature(module []byte, visit func(span)) (whole bool) {
	if !bytes.HasPrefix(module, []byte(header)) {
		return false
	}
	for start := len(header); start < len(module); {
		content, end, fits := sized(module, start+1)
		if !fits {
			return false
		}
		if module[start] == customSection {
			if name, body, fits := sized(module[:end], content); fits && string(module[name:body]) == Section {
				visit(span{start, body, end})
			}
		}
		start = end
	}
	return true
}

// sized reads a size at an offset, and returns the bounds of that many bytes after it.
func sized(data []byte, at int) (from, to int, fits bool) {
	size, width := binary.Uvarint(data[at:])
	if from = at + width; width <= 0 || size > uint64(len(data)-from) {
		return 0, 0, false
	}
	return from, from + int(size), true
}
