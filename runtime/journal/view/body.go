package view

import (
	"encoding/json"
	"fmt"
	"unicode/utf8"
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
	if !utf8.Valid(b) || !json.Valid(b) {
		return false
	}
	depth, _ := shapeOf(b)
	return depth <= maxNesting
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
	if _, items := shapeOf(valid); items <= maxListItems {
		_ = json.Unmarshal(valid, &value)
	}
	return value
}

// shapeOf measures valid JSON without decoding it.
func shapeOf(valid []byte) (depth, listItems int) {
	var open []byte
	quoted := false
	for i := 0; i < len(valid); i++ {
		switch c := valid[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '[' || c == '{':
			open = append(open, c)
			depth = max(depth, len(open))
		case c == ']' || c == '}':
			open = open[:len(open)-1]
		case c == ',' && open[len(open)-1] == '[':
			listItems++
		}
	}
	return depth, listItems
}
