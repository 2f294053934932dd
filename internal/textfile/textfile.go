// Package textfile reads text as people save it: UTF-8 or UTF-16, with or
// without a byte-order mark, or Windows-1252, with any kind of line ending.
// What comes out is always valid UTF-8 whose lines end in "\n".
//
// [Decode] handles a file in memory. [Detect] and [Encoding.ReadChunk] handle
// one of any size in constant memory.
package textfile

import (
	"bytes"
	"strings"
)

// An Encoding is a way to store text that this package can read.
type Encoding string

// Windows1252 is always a guess, since nothing in a file tells it from its
// relatives. Say so to whoever relies on the text.
const (
	UTF8        Encoding = "UTF-8"
	UTF16LE     Encoding = "UTF-16LE"
	UTF16BE     Encoding = "UTF-16BE"
	Windows1252 Encoding = "Windows-1252"
)

// A NotTextError says that a file cannot be read as text.
type NotTextError struct {
	// Kind completes "the file is …", as in "a PDF".
	Kind string
}

func (e *NotTextError) Error() string { return "the file is " + e.Kind }

// Decode returns the text in data, or a [*NotTextError]. Use [Detect] to learn
// whether the encoding was guessed.
func Decode(data []byte) (string, error) {
	file, size := bytes.NewReader(data), int64(len(data))
	encoding, err := Detect(file, size)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	text.Grow(len(data))
	for offset := int64(0); offset < size; {
		var chunk string
		if chunk, offset, err = encoding.ReadChunk(file, size, offset); err != nil {
			return "", err
		}
		text.WriteString(chunk)
	}
	return text.String(), nil
}
