package keyring

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/airlock/airlock/internal/limittest"
)

func TestLimitOfAKeysFile(t *testing.T) {
	limittest.Edge(t, "cli.key", func(n int) any {
		path := filepath.Join(t.TempDir(), "key.pem")
		if err := os.WriteFile(path, []byte(limittest.Text(n)), 0o600); err != nil {
			return err
		}
		return limittest.Outcome(readText(path))
	}, "too large to be a key")
}
