package level

import (
	"strings"
	"testing"
)

func TestMappingsOfGoAndOfThreadsDoNotCount(t *testing.T) {
	var maps strings.Builder
	for _, mapping := range [][2]string{
		{"00400000-00500000 r--p 00000000 fe:00 12 /a program", "rd mr"},
		{"10000000-10100000 r-xp 00000000 00:00 0", "rd ex ac"},    // compiled code
		{"20000000-20100000 rw-p 00000000 00:00 0", "rd wr nr nh"}, // a guest's memory
		{"30000000-30100000 rw-p 00000000 00:00 0", "rd wr ac"},    // Go's heap
		{"40000000-40100000 rw-p 00000000 00:00 0", "rd wr ac nh"}, // a thread's stack
		{"50000000-50100000 rw-p 00000000 00:00 0", "rd wr nr"},    // a thread's arena in the C library
	} {
		maps.WriteString(mapping[0] + "\nSize: 1024 kB\nPss: 512 kB\nPss_Dirty: 512 kB\nVmFlags: " + mapping[1] + "\n")
	}
	var got Level
	if got.addMappings(maps.String()); got != (Level{Mappings: 3, Mapped: 3, Memory: 3}) {
		t.Errorf("got %#v", got)
	}
}

func TestEachRiseBeyondItsSlackIsNamed(t *testing.T) {
	all := func(n int) Level { return Level{n, float64(n), n, n, float64(n), float64(n)} }
	if risen := all(3).Above(all(2), all(1)); risen != nil {
		t.Errorf("within the slack: %q", risen)
	}
	if risen := all(4).Above(all(2), all(1)); len(risen) != 6 {
		t.Errorf("beyond it: %q", risen)
	}
}
