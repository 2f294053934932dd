package extism

import (
	"testing"

	"github.com/airlock/airlock/internal/limittest"
)

func TestLimitOfTime(t *testing.T) { limittest.Pin(t, "plugin.timeout", defaultTimeout) }
