package bundle

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// readParts returns a file's parts, still compressed, once its checksum holds.
func readParts(file io.Reader, memory *allowance) (parts [][]byte, _ error) {
	buffered, checksum := bufio.NewReader(file), sha256.New()
	r := io.TeeReader(buffered, checksum)
	header, err := readHeader(buffered)
	if err != nil {
		return nil, err
	}
	checksum.Write(header)
	for {
		var size uint32
		if err := binary.Read(r, binary.BigEndian, &size); err != nil {
			return nil, orCut(err)
		}
		if size == 0 {
			break
		}
		// The size is only a claim, so memory is taken as the bytes arrive.
		part, err := io.ReadAll(io.LimitReader(r, min(int64(size), memory.left+1)))
		if err != nil {
			return nil, err
		}
		if err := memory.spend(int64(len(part)) + partWeight); err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	tail, err := io.ReadAll(io.LimitReader(buffered, sha256.Size+1))
	switch {
	case err != nil:
		return nil, err
	case len(tail) < sha256.Size:
		return nil, ErrCut
	case !bytes.Equal(tail[:sha256.Size], checksum.Sum(nil)):
		return nil, damaged("its checksum does not match")
	case len(tail) > sha256.Size:
		return nil, damaged("more follows its checksum")
	}
	return parts, nil
}

func readHeader(r *bufio.Reader) ([]byte, error) {
	line, err := r.ReadSlice('\n')
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
		return nil, err
	}
	rest, isBundle := strings.CutPrefix(string(line), magic)
	number, _ := strconv.Atoi(strings.TrimSpace(rest))
	switch {
	case !isBundle:
		return nil, ErrNotBundle
	case errors.Is(err, io.EOF):
		return nil, ErrCut
	case number > version:
		return nil, fmt.Errorf("%w: its format is %d, and this version reads up to %d", ErrNewer, number, version)
	case strings.HasSuffix(rest, "\r\n"):
		return nil, damaged("its line ends were changed, as if it were text")
	case number < 1:
		return nil, damaged("its first line names no format")
	}
	return line, nil
}

func orCut(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return ErrCut
	}
	return err
}

// decompressors are reused, since each holds a window.
var decompressors = sync.Pool{New: func() any {
	// Only a bad option can fail. With no concurrency, there is nothing to close.
	decompressor, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window), zstd.WithDecoderLowmem(false))
	return decompressor
}}

// unpack lets read see a part's content.
func unpack(part []byte, read func(*bufio.Reader) error) error {
	decompressor := decompressors.Get().(*zstd.Decoder)
	defer decompressors.Put(decompressor)
	if err := decompressor.Reset(bytes.NewReader(part)); err != nil {
		return damaged("%v", err)
	}
	return read(bufio.NewReader(decompressor))
}
