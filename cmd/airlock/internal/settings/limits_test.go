package settings

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/airlock/airlock/internal/limittest"
)

func TestLimitOfAFile(t *testing.T) {
	limittest.Edge(t, "cli.settings", func(n int) any {
		home := t.TempDir()
		if err := os.WriteFile(filepath.Join(home, FileName), []byte(limittest.Padded("#…", n)), 0o600); err != nil {
			return err
		}
		_, _, err := Load(home, "")
		return err
	}, "at most 1MiB")
}
