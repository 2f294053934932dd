package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/airlock/airlock/internal/limittest"
)

func TestLimitOfMeasuredFolders(t *testing.T) {
	limittest.Edge(t, "bash.measured", func(n int) any {
		dir := t.TempDir()
		if err := os.MkdirAll(filepath.Join(dir, strings.Repeat("d/", n)), 0o700); err != nil {
			return err
		}
		_, whole := FolderSize(t.Context(), dir)
		return fmt.Sprint("whole: ", whole)
	}, "whole: false")
}
