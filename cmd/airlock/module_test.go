package main

import (
	"encoding/binary"
	"slices"
)

func sized(parts ...[]byte) []byte {
	body := slices.Concat(parts...)
	return append(binary.AppendUvarint(nil, uint64(len(body))), body...)
}

func name(text string) []byte { return sized([]byte(text)) }

func section(id byte, parts ...[]byte) []byte { return append([]byte{id}, sized(parts...)...) }

// constant is i32.const, padded to a length at which no size looks negative.
func constant(n int) []byte {
	return []byte{0x41, byte(n) | 0x80, byte(n>>7) | 0x80, byte(n>>14) | 0x80, byte(n >> 21)}
}

// sender assembles a module that makes the requests in turn, and ignores the
// replies. It loads in no time, where a Go guest takes a third of a second.
func sender(importModule, export string, requests []string) []byte {
	const call, drop, end = 0x10, 0x1a, 0x0b
	var data, code []byte
	for _, request := range requests {
		code = slices.Concat(code, constant(len(data)), constant(len(request)), []byte{call, 0, drop})
		data = append(data, request...)
	}
	return slices.Concat(
		[]byte("\x00asm\x01\x00\x00\x00"),
		section(1, []byte{2, 0x60, 2, 0x7f, 0x7f, 1, 0x7f, 0x60, 0, 0}),
		section(2, []byte{1}, name(importModule), name("call"), []byte{0, 0}),
		section(3, []byte{1, 1}),
		section(5, []byte{1, 0, 1}),
		section(7, []byte{2}, name("memory"), []byte{2, 0}, name(export), []byte{0, 1}),
		section(10, []byte{1}, sized([]byte{0}, code, []byte{end})),
		section(11, []byte{1, 0}, constant(0), []byte{end}, sized(data)),
	)
}
