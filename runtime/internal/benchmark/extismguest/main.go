//go:build wasip1

// Extismguest does the workload as an Extism plugin, on the kernel's imports.
package main

import (
	"encoding/binary"
	"encoding/json"

	"github.com/airlock/airlock/runtime/internal/benchmark/workload"
)

//go:wasmimport extism:host/env input_length
func inputLength() uint64

//go:wasmimport extism:host/env input_load_u8
func inputByte(offset uint64) uint32

//go:wasmimport extism:host/env alloc
func alloc(length uint64) uint64

//go:wasmimport extism:host/env store_u64
func storeWord(offset, value uint64)

//go:wasmimport extism:host/env output_set
func setOutput(offset, length uint64)

//go:wasmimport extism:host/user wait
func wait()

//go:wasmexport run
func run() int32 {
	input := make([]byte, inputLength())
	for i := range input {
		input[i] = byte(inputByte(uint64(i)))
	}
	var in workload.Input
	if json.Unmarshal(input, &in) != nil {
		return 1
	}
	if in.Wait {
		wait()
	}
	out, err := workload.Do(in)
	if err != nil {
		return 1
	}
	output, _ := json.Marshal(out)
	length := uint64(len(output))
	output = append(output, make([]byte, 8)...)
	block := alloc(length + 8)
	for i := uint64(0); i < length; i += 8 {
		storeWord(block+i, binary.LittleEndian.Uint64(output[i:]))
	}
	setOutput(block, length)
	return 0
}

func main() {}
