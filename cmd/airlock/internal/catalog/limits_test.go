package catalog

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/airlock/airlock/cmd/airlock/internal/settings"
	"github.com/airlock/airlock/internal/limittest"
)

func TestLimitOfAWorkspacesAgents(t *testing.T) {
	workspace := t.TempDir()
	folder := filepath.Join(workspace, ".claude", "agents")
	entries, err := 1, os.MkdirAll(folder, 0o700)
	limittest.Edge(t, "agent.folder", func(n int) any {
		for ; entries < n && err == nil; entries++ {
			err = os.WriteFile(filepath.Join(folder, fmt.Sprint(entries)), nil, 0o600)
		}
		_, refusal := New(settings.Settings{}, workspace, 1<<20)
		return cmp.Or(err, refusal)
	}, "holds more than 2000 entries")
}
