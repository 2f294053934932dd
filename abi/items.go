package abi

// maxListItems bounds the items in all of a request's lists. Two bytes of JSON
// can decode to a task of some hundreds, so a bound on bytes alone would let a
// guest fill the host's memory.
const maxListItems = 1 << 16

// rawFields stay undecoded, so what they hold takes no more than its bytes.
var rawFields = map[string]bool{
	"args": true, "result": true, "input": true, "output_schema": true, "parameters": true, "schema": true,
}

// countListItems counts the items that decoding a request would make, and stops
// past maxListItems. An empty list counts as one. The JSON need not be valid.
func countListItems(data []byte) int {
	var (
		open, lastString []byte
		items            int
		rawDepth         int // of the object whose raw field is being passed, or 0
	)
	for i := 0; i < len(data) && items <= maxListItems; i++ {
		switch c := data[i]; c {
		case '"':
			end := stringEnd(data, i+1)
			lastString, i = data[i+1:end], end
		case ':':
			if rawDepth == 0 && rawFields[string(lastString)] {
				rawDepth = len(open)
			}
		case '[', '{':
			if open = append(open, c); c == '[' && rawDepth == 0 {
				items++
			}
		case ',', ']', '}':
			if len(open) == rawDepth {
				rawDepth = 0
			}
			switch {
			case len(open) == 0:
			case c != ',':
				open = open[:len(open)-1]
			case open[len(open)-1] == '[' && rawDepth == 0:
				items++
			}
		}
	}
	return items
}

// stringEnd returns the index of the quote that ends a string, or len(data).
func stringEnd(data []byte, start int) int {
	for i := start; i < len(data); i++ {
		switch data[i] {
		case '\\':
			i++
		case '"':
			return i
		}
	}
	return len(data)
}
