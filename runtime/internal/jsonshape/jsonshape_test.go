package jsonshape

import "testing"

func TestOf(t *testing.T) {
	for data, want := range map[string]Shape{`{"a":[1,[2,3]],"b":"\"[,"}`: {3, 2, 1}, `],}`: {}, `["\`: {Depth: 1}} {
		if got := Of([]byte(data)); got != want {
			t.Errorf("%s: got %+v, want %+v", data, got, want)
		}
	}
}
