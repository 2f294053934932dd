// Package jsonshape measures JSON without decoding it, since two bytes of it can make a whole struct.
package jsonshape

// A Shape counts the items of lists and the members of objects, less the first of each.
type Shape struct{ Depth, Items, Members int }

// Of takes any bytes. Its result means something for valid JSON.
func Of(data []byte) (shape Shape) {
	var open []byte
	quoted := false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '[' || c == '{':
			open = append(open, c)
			shape.Depth = max(shape.Depth, len(open))
		case len(open) == 0:
		case c == ']' || c == '}':
			open = open[:len(open)-1]
		case c == ',' && open[len(open)-1] == '[':
			shape.Items++
		case c == ',':
			shape.Members++
		}
	}
	return shape
}
