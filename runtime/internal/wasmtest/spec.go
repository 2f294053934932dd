package wasmtest

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// SpecFiles lists the files that match pattern in the WebAssembly 2.0
// specification's test suite, which comes with wazero's source.
func SpecFiles(t testing.TB, pattern string) []string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/tetratelabs/wazero").Output()
	if err != nil {
		t.Fatalf("finding wazero's source: %v", err)
	}
	folder := filepath.Join(strings.TrimSpace(string(output)), "internal", "integration_test", "spectest", "v2", "testdata")
	files, _ := filepath.Glob(filepath.Join(folder, pattern))
	if len(files) == 0 {
		t.Fatalf("%s has no %s", folder, pattern)
	}
	return files
}
