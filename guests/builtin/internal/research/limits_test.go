package research

import (
	"fmt"
	"testing"

	"github.com/airlock/airlock/internal/limittest"
)

func TestLimits(t *testing.T) {
	limittest.Pin(t, "research.output-names", namesBytes)
	limittest.Edge(t, "research.quote", func(n int) any {
		text := newSearchable(limittest.Text(n))
		text.index()
		found, _ := text.quoted(limittest.Text(n), nil)
		return fmt.Sprint(n-(found.end-found.start), " cut")
	}, "1 cut")
}
