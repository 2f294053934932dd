package build

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/airlock/airlock/internal/limittest"
)

func TestLimitOfAProjectsManifest(t *testing.T) {
	limittest.Edge(t, "cli.project", func(n int) any {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, ManifestFile), []byte(strings.Repeat(" ", n-2)+"{}"), 0o600); err != nil {
			return err
		}
		return limittest.Outcome(readManifest(dir))
	}, "airlock.json is larger than the limit of 1MiB")
}
