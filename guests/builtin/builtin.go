// Package builtin holds the module of Airlock's own agents.
//
// Its main agent is research, which answers questions over a folder. It needs
// the tools of the package workspace and the grants "Glob", "Read" and
// "Agent(reader)", and ranks the files better with "Grep". docs/research.md
// describes it. The module also holds the tool loop on which Markdown agents run.
package builtin

import (
	"bytes"
	_ "embed"
	"encoding/binary"
	"encoding/json"

	"github.com/klauspost/compress/gzip"

	"github.com/airlock/airlock/abi"
)

//go:generate go run ./internal/generate

//go:embed agents.wasm.gz
var compressed []byte

//go:embed internal/module/airlock.json
var manifest []byte

// Module returns the module's bytes.
func Module() []byte {
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		panic(err)
	}
	// A gzip file ends with the size of its content.
	size := binary.LittleEndian.Uint32(compressed[len(compressed)-4:])
	module := bytes.NewBuffer(make([]byte, 0, size))
	if _, err := reader.WriteTo(module); err != nil {
		panic(err)
	}
	return module.Bytes()
}

// Manifest returns the module's manifest, without the cost of loading it.
func Manifest() abi.Manifest {
	var decoded abi.Manifest
	if err := json.Unmarshal(manifest, &decoded); err != nil {
		panic(err)
	}
	return decoded
}
