package view

import (
	"iter"
	"math/rand/v2"
	"strconv"
	"strings"
	"unicode/utf8"
)

// essenceOf drops white space and JSON's escapes, however often they were
// applied, so that a text is found again after it was wrapped, indented or quoted.
func essenceOf(text string) []byte {
	essence := make([]byte, 0, len(text))
	escaped := false
	for i := 0; i < len(text); i++ {
		c := text[i]
		if escaped && c == 'u' && i+4 < len(text) {
			if code, err := strconv.ParseUint(text[i+1:i+5], 16, 16); err == nil {
				if i, escaped = i+4, code == '\\'; code > ' ' && !escaped {
					essence = utf8.AppendRune(essence, rune(code))
				}
				continue
			}
		}
		if blank := c <= ' ' || escaped && strings.IndexByte("bfnrt", c) >= 0; !blank && c != '\\' {
			essence = append(essence, c)
		}
		escaped = c == '\\'
	}
	return essence
}

// base is random, so that no text can be made to collide.
var base = rand.Uint64() | 1

func hashOf(window []byte) (hash uint64) {
	for _, c := range window {
		hash = (hash + uint64(c)) * base
	}
	return hash
}

// hashesOf yields the offset and the [hashOf] of each window of a text.
func hashesOf(text []byte, length int) iter.Seq2[int, uint64] {
	return func(yield func(int, uint64) bool) {
		weight := uint64(1) // of a window's first byte
		for range length {
			weight *= base
		}
		hash := hashOf(text[:length])
		for at := 0; yield(at, hash) && at+length < len(text); at++ {
			hash = (hash - uint64(text[at])*weight + uint64(text[at+length])) * base
		}
	}
}
