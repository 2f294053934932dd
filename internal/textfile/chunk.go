package textfile

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// ChunkSize is the most that [Encoding.ReadChunk] takes from a file at once.
const ChunkSize = 16 << 10

const byteOrderMark = "\uFEFF"

// ReadChunk decodes the part of a file that starts at offset, and says where
// the next part starts. The offset is 0, or one that ReadChunk returned. No
// state passes from chunk to chunk, so a reader can come back to any of them.
func (e Encoding) ReadChunk(file io.ReaderAt, size, offset int64) (text string, next int64, err error) {
	raw, err := e.readRaw(file, size, offset)
	if err != nil {
		return "", offset, err
	}
	text, _ = e.decode(raw)
	if offset == 0 {
		text = strings.TrimPrefix(text, byteOrderMark)
	}
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	return text, offset + int64(len(raw)), nil
}

// readRaw returns a chunk that splits neither a character nor a CRLF.
func (e Encoding) readRaw(file io.ReaderAt, size, offset int64) ([]byte, error) {
	raw := make([]byte, max(0, min(ChunkSize, size-offset)))
	if n, err := file.ReadAt(raw, offset); n < len(raw) {
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		return nil, err
	}
	if offset+int64(len(raw)) >= size {
		return raw, nil
	}
	return raw[:len(raw)-e.unfinished(raw)], nil
}

// unfinished counts the last bytes of a full chunk whose meaning may depend on what follows.
func (e Encoding) unfinished(raw []byte) int {
	if e == UTF16LE || e == UTF16BE {
		if last := e.unit(raw[len(raw)-2:]); last == '\r' || 0xD800 <= last && last < 0xDC00 {
			return 2
		}
		return 0
	}
	if raw[len(raw)-1] == '\r' {
		return 1
	}
	for n := 1; e == UTF8 && n < utf8.UTFMax; n++ {
		if !utf8.FullRune(raw[len(raw)-n:]) {
			return n
		}
	}
	return 0
}

// decode puts U+FFFD for what is not valid, and reports whether all was.
func (e Encoding) decode(raw []byte) (text string, valid bool) {
	switch e {
	case UTF16LE, UTF16BE:
		return e.decodeUTF16(raw)
	case Windows1252:
		decoded := make([]byte, 0, len(raw)+len(raw)/8)
		for _, b := range raw {
			decoded = utf8.AppendRune(decoded, charmap.Windows1252.DecodeByte(b))
		}
		return string(decoded), true
	default:
		if utf8.Valid(raw) {
			return string(raw), true
		}
		return string(bytes.ToValidUTF8(raw, []byte("\uFFFD"))), false
	}
}

func (e Encoding) decodeUTF16(raw []byte) (text string, valid bool) {
	decoded := make([]byte, 0, len(raw))
	valid = len(raw)%2 == 0
	for ; len(raw) >= 2; raw = raw[2:] {
		r := e.unit(raw)
		if utf16.IsSurrogate(r) && len(raw) >= 4 {
			if pair := utf16.DecodeRune(r, e.unit(raw[2:])); pair != utf8.RuneError {
				r, raw = pair, raw[2:]
			}
		}
		valid = valid && !utf16.IsSurrogate(r)
		decoded = utf8.AppendRune(decoded, r)
	}
	return string(decoded), valid
}

// unit returns the first UTF-16 code unit in raw.
func (e Encoding) unit(raw []byte) rune {
	if e == UTF16BE {
		return rune(raw[0])<<8 | rune(raw[1])
	}
	return rune(raw[1])<<8 | rune(raw[0])
}
