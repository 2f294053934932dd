package store_test

import (
	"path/filepath"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/host/memory/memorytest"
	"github.com/airlock/airlock/runtime/store"
)

func openForMemory(t testing.TB, quota abi.Size) *store.Store {
	t.Helper()
	s, err := store.Open(filepath.Join(t.TempDir(), "store.db"), store.Options{MemoryQuota: quota})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestMemoryConforms(t *testing.T) {
	memorytest.Run(t, func(t *testing.T, quota abi.Size) memory.Store { return openForMemory(t, quota).Memory() })
}
