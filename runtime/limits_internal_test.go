package runtime

import (
	"testing"

	"github.com/airlock/airlock/internal/limittest"
)

func TestLimitsThatOtherTestsPass(t *testing.T) {
	limittest.Pin(t, "model.attempts", maxAttempts)
}
