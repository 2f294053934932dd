package evidence

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

// No pool counts what a search takes, and the only fuel for it goes by the length of the source.
func TestLongQuotesTakeLittleMemory(t *testing.T) {
	evidence := make([]abi.Evidence, 100)
	for i := range evidence {
		evidence[i] = abi.Evidence{Source: "a.md", Quote: fmt.Sprint(i, strings.Repeat("q", 2500))}
	}
	for sourceBytes, most := range map[int]uint64{1: 64 << 10, 64 << 10: 512 << 10} {
		shelf := new(Shelf)
		shelf.Add(host.Source{Name: "a.md", Text: strings.Repeat("x", sourceBytes)})
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		if err := shelf.Verify(evidence, free); err != nil {
			t.Fatal(err)
		}
		runtime.ReadMemStats(&after)
		if took := after.TotalAlloc - before.TotalAlloc; took > most {
			t.Errorf("a search of %d bytes took %d bytes, want at most %d", sourceBytes, took, most)
		}
	}
}
