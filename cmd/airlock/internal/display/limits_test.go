package display

import (
	"testing"

	"github.com/airlock/airlock/internal/limittest"
)

func TestLimitOfNotes(t *testing.T) { limittest.Pin(t, "cli.notes", maxNotes) }
