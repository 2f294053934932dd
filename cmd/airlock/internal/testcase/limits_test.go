package testcase

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/airlock/airlock/internal/limittest"
)

func TestLimits(t *testing.T) {
	const good = `{"brief":{"goal":"go"}}`
	read := func(dir string) any {
		p, err := Open(dir)
		if err != nil {
			return err
		}
		defer p.Close()
		_, err = p.Read(nil)
		return err
	}
	limittest.Edge(t, "test.bytes", func(n int) any { return read(projectWith(t, good+strings.Repeat(" ", n-len(good)))) }, "more than 32MiB")
	dir, entries := projectWith(t, good), 1
	limittest.Edge(t, "test.entries", func(n int) any {
		for ; entries < n; entries++ {
			if err := os.WriteFile(filepath.Join(dir, Folder, fmt.Sprint(entries)), nil, 0o600); err != nil {
				return err
			}
		}
		return read(dir)
	}, "more than 10000 entries")
}
