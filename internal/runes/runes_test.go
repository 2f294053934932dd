package runes

import "testing"

func TestBoundary(t *testing.T) {
	for _, c := range []struct {
		text     string
		at, want int
	}{
		{"", 0, 0}, {"abc", 2, 2}, {"abc", 9, 3},
		{"a😀b", 1, 1}, {"a😀b", 4, 1}, {"a😀b", 5, 5}, {"渡", 2, 0},
		{"\x80\x80", 1, 1}, {"a\x80\x80\x80\x80\x80", 5, 5},
	} {
		if got := Boundary(c.text, c.at); got != c.want {
			t.Errorf("Boundary(%q, %d) = %d, want %d", c.text, c.at, got, c.want)
		}
	}
}

func TestClip(t *testing.T) {
	for text, want := range map[string]string{"four": "four", "fives": "five…", "渡轮": "渡…", "a\xffbcd": "abc…"} {
		if got := Clip(text, 4, "…"); got != want {
			t.Errorf("Clip(%q) = %q, want %q", text, got, want)
		}
	}
}
