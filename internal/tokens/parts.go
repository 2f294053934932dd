package tokens

import (
	"iter"
	"unicode"
	"unicode/utf8"
)

const (
	// maxPart bounds the work between two chances to stop.
	maxPart = 16 << 10
	// maxRun bounds what byte-pair merging sees at once, as it is quadratic.
	// It holds a Chinese clause of 128 characters.
	maxRun = 384
	// A longer run is no prose, so the rest of it goes in steps that are short
	// enough to cost as little for each byte as prose does.
	runStep = 192
)

// parts cuts a text into parts of at most maxPart bytes. It cuts at a seam,
// which changes no token, except where maxRun bytes pass without one.
func parts(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if text != "" && len(text) <= maxRun && utf8.ValidString(text) {
			yield(text)
			return
		}
		start, room, previous := 0, maxRun, space
		for i, r := range text {
			// tiktoken sees an invalid byte as U+FFFD, so it weighs as much.
			current, width := asciiClasses[r%utf8.RuneSelf], 1
			if r >= utf8.RuneSelf {
				current, width = classOf(r), utf8.RuneLen(r)
			}
			cut := false
			if isSeam(previous, current) {
				cut, room = i-start > maxPart-maxRun, maxRun
			} else if width > room {
				cut, room = true, runStep
			}
			if cut {
				if !yield(text[start:i]) {
					return
				}
				start = i
			}
			previous, room = current, room-width
		}
		if start < len(text) {
			yield(text[start:])
		}
	}
}

// A class holds characters that the encodings' patterns treat alike.
type class uint8

const (
	space class = iota
	newline
	letter
	number
	// A joiner can continue a word: a combining mark or an apostrophe.
	joiner
	// A slash can continue punctuation past a line's end, in o200k.
	slash
	symbol
)

var asciiClasses = func() (classes [utf8.RuneSelf]class) {
	for r := range classes {
		classes[r] = classOf(rune(r))
	}
	return classes
}()

func classOf(r rune) class {
	switch {
	case unicode.IsLetter(r):
		return letter
	case r == '\n' || r == '\r':
		return newline
	case unicode.IsSpace(r):
		return space
	case unicode.IsNumber(r):
		return number
	case r == '\'' || unicode.IsMark(r):
		return joiner
	case r == '/':
		return slash
	}
	return symbol
}

// isSeam reports whether both patterns end a match between two characters,
// whatever surrounds them.
func isSeam(before, after class) bool {
	switch before {
	case space:
		return false
	case newline:
		return after != space && after != newline && after != slash
	case letter:
		return after != letter && after != joiner
	case number:
		return after != number
	default:
		return after == space || after == number
	}
}
