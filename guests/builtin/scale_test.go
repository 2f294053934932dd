package builtin_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
)

// library has its answer in its last file, and a rival finding in every tenth.
func library(tb testing.TB, files, sentences int) string {
	dir := tb.TempDir()
	for i := range files {
		text := filler(sentences, "\n")
		if i == files-1 {
			text += bridgeFact
		} else if i%10 == 0 {
			text += fmt.Sprintf("On day %d we crossed the Holm bridge.", i)
		}
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("%05d.md", i)), []byte(text), 0o600); err != nil {
			tb.Fatal(err)
		}
	}
	return dir
}

func TestFuelGrowsLinearly(t *testing.T) {
	fuel := func(files int) float64 {
		got := newLab(t, library(t, files, 1), runtime.Options{}).ask(bridgeQuestion)
		got.want(abi.Done, files, 0, 0)
		return float64(got.Usage.Fuel) / float64(files)
	}
	if few, many := fuel(20), fuel(200); many > 1.05*few {
		t.Errorf("a file takes %.0f fuel among 20, and %.0f among 200", few, many)
	}
}
