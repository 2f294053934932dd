//go:build wasip1

// Wasmtimeguest does the workload through one buffer. It has no SDK, whose start-up is
// meant for a snapshot, and calls no host function, which from Python would be slow.
package main

import (
	"encoding/json"
	"unsafe"

	"github.com/airlock/airlock/runtime/internal/benchmark/workload"
)

var text [1024]byte

//go:wasmexport buffer
func buffer() unsafe.Pointer { return unsafe.Pointer(&text) }

// run replaces the input with the output, and returns its length.
//
//go:wasmexport run
func run(length uint32) uint32 {
	var in workload.Input
	if json.Unmarshal(text[:length], &in) != nil {
		return 0
	}
	out, err := workload.Do(in)
	if err != nil {
		return 0
	}
	output, _ := json.Marshal(out)
	return uint32(copy(text[:], output))
}

func main() {}
