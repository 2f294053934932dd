// Package bundle keeps one recorded run in one file, with its modules.
//
// [Write] exports a run from any journal. [Read] gives it back as a
// [journal.Reader], so it can be shown and replayed, but never resumed.
// docs/journal.md describes the format.
package bundle

import (
	"bufio"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/airlock/airlock/runtime/journal"
)

const (
	magic = "airlock-run "
	// version is the format that is written, and the newest that is read.
	version = 1
	// window is how far back the compressor looks, as from a prompt to the reply that it quotes.
	window = 8 << 20
)

// Format returns the number of the format that [Write] writes, which is the newest that [Read] reads.
func Format() int { return version }

// The errors of [Read].
var (
	ErrNotBundle = errors.New("it is not an exported run")
	ErrNewer     = errors.New("it was exported by a newer Airlock")
	ErrCut       = errors.New("it is cut short")
	ErrDamaged   = errors.New("it is damaged")
	ErrTooLarge  = errors.New("it is too large")
)

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %.300s", ErrDamaged, fmt.Sprintf(format, args...))
}

// modulesOf lists the digests that records name, in the order of their parts.
func modulesOf(records []journal.Record) (digests []string) {
	listed := map[string]bool{"": true}
	for _, record := range records {
		if digest := record.Start.Module; !listed[digest] {
			listed[digest], digests = true, append(digests, digest)
		}
	}
	return digests
}

func digestOf(module []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(module)) }

func writeFields(w io.Writer, fields ...[]byte) error {
	for _, field := range fields {
		if _, err := w.Write(binary.AppendUvarint(nil, uint64(len(field)))); err != nil {
			return err
		}
		if _, err := w.Write(field); err != nil {
			return err
		}
	}
	return nil
}

// readField returns nil for an empty field, and io.EOF where a part ends.
func readField(r *bufio.Reader, most int64) ([]byte, error) {
	size, err := binary.ReadUvarint(r)
	switch {
	case err == io.EOF: //nolint:errorlint // Only a bare EOF is a clean end.
		return nil, err
	case err != nil:
		return nil, damaged("%v", err)
	case size > uint64(most):
		return nil, fmt.Errorf("%w: one entry has %d bytes, and the limit allows %d", ErrTooLarge, size, most)
	case size == 0:
		return nil, nil
	}
	field := make([]byte, size)
	if _, err := io.ReadFull(r, field); err != nil {
		return nil, damaged("an entry is not whole: %v", err)
	}
	return field, nil
}
