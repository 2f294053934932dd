package abi

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"math/bits"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// maxPlainDepth is far below the nesting at which encoding/json gives up.
const maxPlainDepth = 100

// A plainReader reads JSON values for [readPlain]. A method that returns false has
// given up. What it stores is a copy, so a short text never keeps a long request alive.
type plainReader struct {
	rest []byte
	// items is what countListItems would say so far.
	items int
	// unescaped is reused from string to string.
	unescaped []byte
}

func (p *plainReader) object(readField func(name []byte) bool) bool {
	if !p.take('{') {
		return false
	}
	for more := true; more; more = p.take(',') {
		if !p.take('"') {
			return false
		}
		name := p.literal()
		if !p.takeNext('"') || !p.take(':') || !readField(name) {
			return false
		}
	}
	return p.take('}')
}

// readList gives up on a list that it has read before, which encoding/json would merge.
func readList[T any](p *plainReader, list *[]T, readItem func(*T) bool) bool {
	if *list != nil || !p.take('[') {
		return false
	}
	if p.take(']') {
		*list = []T{}
		p.items++
		return p.items <= maxListItems
	}
	for more := true; more; more = p.take(',') {
		if len(*list) == cap(*list) {
			*list = slices.Grow(*list, len(*list)+1) // append alone would copy a long list five times over
		}
		*list = (*list)[:len(*list)+1]
		if p.items++; p.items > maxListItems || !readItem(&(*list)[len(*list)-1]) {
			return false
		}
	}
	return p.take(']')
}

// readOptional leaves a small field to [Decode], which costs too much to let a request repeat it.
func readOptional[T any](p *plainReader, target **T) bool {
	value := p.value()
	p.items += countListItems(value)
	return *target == nil && p.items <= maxListItems && Decode(value, target) == nil && *target != nil
}

func (p *plainReader) skipSpace() []byte {
	for len(p.rest) > 0 && isSpace(p.rest[0]) {
		p.rest = p.rest[1:]
	}
	return p.rest
}

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\t' || c == '\r') }

func (p *plainReader) take(c byte) bool {
	p.skipSpace()
	return p.takeNext(c)
}

func (p *plainReader) takeNext(c byte) bool {
	if len(p.rest) == 0 || p.rest[0] != c {
		return false
	}
	p.rest = p.rest[1:]
	return true
}

// value returns the next value if there is a valid one, and otherwise any bytes.
func (p *plainReader) value() []byte {
	data, depth, end := p.skipSpace(), 0, 0
	for ; end < len(data); end++ {
		c := data[end]
		if depth == 0 && (c == ',' || c == '}' || isSpace(c)) {
			break
		}
		switch c {
		case '"':
			end = min(stringEnd(data, end+1), len(data)-1)
		case '{', '[':
			if depth++; depth > maxPlainDepth {
				return nil
			}
		case '}', ']':
			depth--
		}
	}
	p.rest = data[end:]
	return data[:end]
}

func (p *plainReader) raw(target *json.RawMessage) bool {
	value := p.value()
	*target = slices.Clone(value)
	return json.Valid(value)
}

func (p *plainReader) whole(target *int64) bool {
	digits := p.value()
	if len(digits) == 0 || digits[0] < '1' || digits[0] > '9' {
		return false
	}
	n, err := strconv.ParseInt(string(digits), 10, 64)
	*target = n
	return err == nil
}

func (p *plainReader) text(target *string) bool {
	if !p.take('"') {
		return false
	}
	text := p.literal()
	if !p.takeNext('"') {
		text = append(p.unescaped[:0], text...)
		for !p.takeNext('"') {
			r, ok := p.escape()
			if !ok {
				return false
			}
			text = append(utf8.AppendRune(text, r), p.literal()...)
		}
		p.unescaped = text
	}
	*target = interned(text)
	return true
}

// interned saves an allocation for each message.
func interned(text []byte) string {
	for _, role := range [...]string{RoleUser, RoleAssistant, RoleTool} {
		if string(text) == role {
			return role
		}
	}
	return string(text)
}

// literal reads up to a quote, a backslash or a control character, eight bytes at a time.
func (p *plainReader) literal() []byte {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	data, end := p.rest, 0
	for ; end+8 <= len(data); end += 8 {
		word := binary.LittleEndian.Uint64(data[end:])
		// Each difference borrows first at the lowest byte that is sought.
		if found := ((word - ' '*ones) | ((word ^ '"'*ones) - ones) | ((word ^ '\\'*ones) - ones)) &^ word & highs; found != 0 {
			end += bits.TrailingZeros64(found) / 8
			break
		}
	}
	for end < len(data) && data[end] >= ' ' && data[end] != '"' && data[end] != '\\' {
		end++
	}
	p.rest = data[end:]
	return data[:end]
}

// escape gives up on half of a surrogate pair.
func (p *plainReader) escape() (rune, bool) {
	if len(p.rest) < 2 || p.rest[0] != '\\' {
		return 0, false
	}
	r := rune(p.rest[1])
	switch r {
	case '"', '\\', '/':
	case 'n':
		r = '\n'
	case 't':
		r = '\t'
	case 'r':
		r = '\r'
	case 'b':
		r = '\b'
	case 'f':
		r = '\f'
	default:
		if r = p.codeUnit(); !utf16.IsSurrogate(r) {
			return r, r >= 0
		}
		r = utf16.DecodeRune(r, p.codeUnit())
		return r, r != utf8.RuneError
	}
	p.rest = p.rest[2:]
	return r, true
}

// codeUnit reads a \u and its four digits, or returns -1.
func (p *plainReader) codeUnit() rune {
	var unit [2]byte
	if len(p.rest) < 6 || string(p.rest[:2]) != `\u` {
		return -1
	}
	if _, err := hex.Decode(unit[:], p.rest[2:6]); err != nil {
		return -1
	}
	p.rest = p.rest[6:]
	return rune(binary.BigEndian.Uint16(unit[:]))
}
