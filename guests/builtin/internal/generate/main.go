// Generate rebuilds the embedded module from its source. With -check it only
// reports whether the two match.
package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"flag"
	"io"
	"log"
	"os"

	"github.com/airlock/airlock/guests/build"
)

const target = "agents.wasm.gz"

func main() {
	check := flag.Bool("check", false, "fail if "+target+" does not match its source")
	flag.Parse()
	log.SetFlags(0)
	module, err := build.Go(context.Background(), "./internal/module")
	switch {
	case err != nil || bytes.Equal(module, committed()):
	case *check:
		err = errors.New(target + " does not match its source under this Go release: run go generate ./guests/builtin")
	default:
		err = write(module)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// committed returns nil if the file is missing or damaged.
func committed() []byte {
	compressed, _ := os.ReadFile(target)
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil
	}
	module, _ := io.ReadAll(reader)
	return module
}

func write(module []byte) error {
	var compressed bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&compressed, gzip.BestCompression)
	_, err := writer.Write(module)
	if err := errors.Join(err, writer.Close()); err != nil {
		return err
	}
	return os.WriteFile(target, compressed.Bytes(), 0o644)
}
