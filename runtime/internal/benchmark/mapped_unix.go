//go:build unix

package main

import (
	"context"
	"syscall"

	"github.com/tetratelabs/wazero/experimental"
)

// withMappedMemory has an instance fault its pages in as it goes, as Airlock's does.
// Go's heap would clear them all beforehand, while the clock is not running.
func withMappedMemory(ctx context.Context) context.Context {
	return experimental.WithMemoryAllocator(ctx, experimental.MemoryAllocatorFunc(func(_, limit uint64) experimental.LinearMemory {
		memory, err := syscall.Mmap(-1, 0, int(limit), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
		if err != nil {
			panic(err) // An allocator cannot return one.
		}
		return mapping(memory)
	}))
}

type mapping []byte

func (m mapping) Reallocate(size uint64) []byte { return m[:size] }

func (m mapping) Free() { _ = syscall.Munmap(m) }
