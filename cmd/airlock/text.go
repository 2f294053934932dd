package main

import (
	"bytes"
	"fmt"
	"io"

	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/internal/textfile"
)

// decodeText reads a file that a person saved, and says so if it has to guess the encoding.
func decodeText(path string, data []byte, stderr io.Writer) (string, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	if encoding, _ := textfile.Detect(bytes.NewReader(data), int64(len(data))); encoding == textfile.Windows1252 {
		display.Notice(stderr, "%s is not UTF-8, and is read as %s.", path, encoding)
	}
	return text, nil
}
