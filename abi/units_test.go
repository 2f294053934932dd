package abi

import (
	"strings"
	"testing"
)

func TestParseSize(t *testing.T) {
	for text, want := range map[string]Size{
		"0": 0, "65536": 65536, "12B": 12, "64MiB": 64 << 20, "64m": 64 << 20, "64MB": 64e6, "1.5 gb": 1.5e9,
		"0.5KIB": 512, "2TiB": 2 << 40, "1e6": 1e6, "9007199254740993": 9007199254740993,
	} {
		if got, err := ParseSize(" " + text + "\n"); err != nil || got != want {
			t.Errorf("%q: got %d, %v, want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "MiB", "-1", "-1KiB", "1,5GB", "64 MiBs", "64mm", "1 2", "NaN", "Inf", "9000000TiB", strings.Repeat("9", 500)} {
		if got, err := ParseSize(text); err == nil || !strings.Contains(err.Error(), "such as 64MiB") || len(err.Error()) > 100 {
			t.Errorf("%q: got %d, %v, want a short error with an example", text, got, err)
		}
	}
}

func TestSizeString(t *testing.T) {
	for size, want := range map[Size]string{
		0: "0B", 1023: "1023B", 1024: "1KiB", 1536: "1.5KiB", 2000: "2KiB", 3_400_000: "3.2MiB", 8 << 30: "8GiB", 2048 << 40: "2048TiB",
		1025: "1.001KiB", 5_263_000: "5.02MiB", 1<<20 + 1: "1.000001MiB",
	} {
		if got := size.String(); got != want {
			t.Errorf("%d: got %s, want %s", size, got, want)
		}
	}
}
