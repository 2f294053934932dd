package textfile

import (
	"strings"
	"unicode/utf8"
)

// Bytes of Windows-1252, by how Western text uses them.
const (
	unassigned  = "\x81\x8D\x8F\x90\x9D"
	rare        = "\x82\x83\x87\x88\x89\x8B\x98\x9B\xA4\xA6\xA8\xAC\xAF\xB8"
	punctuation = "\x80\x84\x85\x91\x92\x93\x94\x95\x96\x97\xA0\xAB\xBB"
)

// A westernCheck tells Windows-1252 from other legacy encodings, any of which
// it would decode without complaint. Western text has an accent or two within
// words of ASCII letters. Other scripts have whole words beyond ASCII.
type westernCheck struct {
	// high counts bytes beyond ASCII, and foreign those in unlikely company.
	high, foreign int
	impossible    bool
}

func (w *westernCheck) add(raw []byte) {
	for start := 0; start < len(raw); start++ {
		end := start
		for end < len(raw) && raw[end] >= utf8.RuneSelf {
			end++
		}
		if end > start {
			inWord := start > 0 && isLetter(raw[start-1]) || end < len(raw) && isLetter(raw[end])
			w.addRun(raw[start:end], inWord)
			start = end
		}
	}
}

func (w *westernCheck) addRun(run []byte, inWord bool) {
	letters, odd := 0, false
	for _, b := range run {
		w.impossible = w.impossible || strings.IndexByte(unassigned, b) >= 0
		odd = odd || strings.IndexByte(rare, b) >= 0
		if strings.IndexByte(punctuation, b) < 0 {
			letters++
		}
	}
	w.high += len(run)
	if odd || letters > 2 || letters == 2 && !inWord {
		w.foreign += len(run)
	}
}

func (w *westernCheck) plausible() bool { return !w.impossible && w.foreign*4 <= w.high }

func isLetter(b byte) bool { return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' }
