// Package atomicfile writes a file so that no reader, and no crash, finds part of it.
package atomicfile

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// Replace makes a private file appear whole, or leaves what was there.
func Replace(path string, write func(io.Writer) error) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".airlock-partial-")
	if err != nil {
		// The temporary name would mean nothing to the user.
		return cmp.Or(errors.Unwrap(err), err)
	}
	if err = cmp.Or(write(file), file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

// Write is [Replace] for bytes that are at hand.
func Write(path string, data []byte) error {
	return Replace(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}
