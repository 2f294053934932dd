package secret

import (
	"encoding/base64"
	"encoding/hex"
	"strings"
)

// A spelling under wordBytes matches only as a whole word.
const wordBytes = 6

// spellings lists the encodings of value that no [escaping] undoes.
func spellings(value string) []string {
	all := []string{value, strings.ReplaceAll(value, " ", "+")}
	if len(value) < wordBytes {
		return all
	}
	digits := hex.EncodeToString([]byte(value))
	all = append(all, digits, strings.ToUpper(digits))
	for _, alphabet := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		for before := range 3 {
			encoded := alphabet.EncodeToString(append(make([]byte, before), value...))
			// A character at either end may also hold bits of the value's neighbours.
			first, last := (before*8+5)/6, (before+len(value))*8/6
			all = append(all, encoded[first:last], encoded[first:], strings.TrimRight(encoded[first:], "="))
		}
	}
	return all
}
