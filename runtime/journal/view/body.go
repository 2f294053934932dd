package view

import (
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"github.com/airlock/airlock/runtime/internal/jsonshape"
)

const (
	// maxNesting keeps indentation, which grows with the square of the depth, in proportion.
	maxNesting = 32
	// maxListItems bounds a reply's lists, in which two bytes can decode to some hundreds.
	maxListItems = 1 << 18
)

// A Body is a request or a reply, byte for byte. As JSON it is {"json": value}
// if [Body.IsJSON], and otherwise {"base64": bytes}.
type Body []byte

// IsJSON reports whether the body is valid JSON and UTF-8, and shallow enough to indent.
func (b Body) IsJSON() bool {
	return utf8.Valid(b) && json.Valid(b) && jsonshape.Of(b).Depth <= maxNesting
}

// MarshalJSON implements [json.Marshaler].
func (b Body) MarshalJSON() ([]byte, error) {
	if b.IsJSON() {
		return fmt.Appendf(nil, `{"json":%s}`, []byte(b)), nil
	}
	return json.Marshal(map[string][]byte{"base64": append([]byte{}, b...)})
}

// decodeBounded returns as much as it can read of a value.
func decodeBounded[T any](valid []byte) (value T) {
	if jsonshape.Of(valid).Items <= maxListItems {
		_ = json.Unmarshal(valid, &value)
	}
	return value
}
