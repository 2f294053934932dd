package tokens

import (
	"bytes"
	"encoding/base64"
	"fmt"

	"github.com/pkoukk/tiktoken-go-loader/assets"
)

// readVocabulary returns an encoding's tokens in order of rank, as parts of one
// string. The loader of the same files allocates several times for each token.
func readVocabulary(name string) ([]string, error) {
	file, err := assets.Assets.ReadFile(name + ".tiktoken")
	if err != nil {
		return nil, err
	}
	// Each line is a token in base64 and its rank, which is the line's index.
	ends := make([]int32, 0, bytes.Count(file, []byte("\n"))+1)
	var token []byte
	joined := file[:0] // it never catches up with the line that is being read
	for line := range bytes.Lines(file) {
		encoded, _, _ := bytes.Cut(line, []byte(" "))
		if token, err = base64.StdEncoding.AppendDecode(token[:0], encoded); err != nil {
			return nil, fmt.Errorf("rank %d: %w", len(ends), err)
		}
		joined = append(joined, token...)
		ends = append(ends, int32(len(joined)))
	}
	tokens, text, start := make([]string, len(ends)), string(joined), int32(0)
	for rank, end := range ends {
		tokens[rank], start = text[start:end], end
	}
	return tokens, nil
}
