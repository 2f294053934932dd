package bundle

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math"

	"github.com/klauspost/compress/zstd"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/journal"
)

// Write exports a run, one record at a time. A run that is still going is
// exported as far as it had come. The root's note and the agents' ids are left
// out, since they hold the flags and paths of this host and no replay needs them.
func Write(ctx context.Context, w io.Writer, from journal.Reader, run string) error {
	records, err := from.Records(ctx, run)
	if err != nil {
		return err
	}
	file, err := newFileWriter(w)
	if err != nil {
		return err
	}
	if err := file.part(func(w io.Writer) error { return writeRecords(w, records) }); err != nil {
		return err
	}
	for _, digest := range modulesOf(records) {
		module, err := from.Module(ctx, digest)
		if err != nil {
			return fmt.Errorf("read the module %s: %w", digest, err)
		}
		if digestOf(module) != digest {
			return fmt.Errorf("the journal's copy of the module %s is damaged", digest)
		}
		if err := file.part(func(w io.Writer) error { return writeFields(w, module) }); err != nil {
			return err
		}
	}
	for _, record := range records {
		if err := file.part(func(w io.Writer) error { return writeFrames(ctx, w, from, record) }); err != nil {
			return fmt.Errorf("instance %s: %w", record.Start.Path, err)
		}
	}
	return file.end()
}

func writeRecords(w io.Writer, records []journal.Record) (err error) {
	for _, record := range records {
		if record.Start.Spec, err = portable(record.Start.Spec); err != nil {
			return fmt.Errorf("the spec of instance %s is damaged: %w", record.Start.Path, err)
		}
		encoded, err := abi.Encode(record)
		if err != nil {
			return err
		}
		if err := writeFields(w, encoded); err != nil {
			return err
		}
	}
	return nil
}

func portable(spec json.RawMessage) (_ json.RawMessage, err error) {
	var fields, agent map[string]json.RawMessage
	if err := json.Unmarshal(spec, &fields); err != nil {
		return nil, err
	}
	if delete(fields, "note"); json.Unmarshal(fields["agent"], &agent) == nil {
		delete(agent, "id")
		if fields["agent"], err = abi.Encode(agent); err != nil {
			return nil, err
		}
	}
	return abi.Encode(fields)
}

func writeFrames(ctx context.Context, w io.Writer, from journal.Reader, record journal.Record) error {
	left, requests := record.Frames, &history{}
	for frame, err := range from.Frames(ctx, record.Writer) {
		if err != nil || left == 0 {
			return err
		}
		if err := writeFrame(w, frame, requests); err != nil {
			return err
		}
		if left--; ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	if left > 0 {
		return fmt.Errorf("the journal lacks %d of its %d frames", left, record.Frames)
	}
	return nil
}

// writeFrame keeps the bytes out of the JSON, where base64 would hide their repeats.
func writeFrame(w io.Writer, frame journal.Frame, requests *history) error {
	var request, reply, echo []byte
	request, frame.Intent.Request = requests.encode(frame.Intent.Request), nil
	if frame.Outcome != nil {
		rest := *frame.Outcome
		reply, echo, frame.Outcome = rest.Reply, rest.Echo, &rest
		rest.Reply, rest.Echo = nil, nil
	}
	head, err := abi.Encode(frame)
	if err != nil {
		return err
	}
	return writeFields(w, head, request, reply, echo)
}

// A fileWriter writes the header, the compressed parts and the checksum.
type fileWriter struct {
	io.Writer
	sum        func([]byte) []byte
	compressor *zstd.Encoder
}

func newFileWriter(w io.Writer) (*fileWriter, error) {
	compressor, err := zstd.NewWriter(nil, zstd.WithWindowSize(window), zstd.WithEncoderLevel(zstd.SpeedBetterCompression),
		zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true))
	if err != nil {
		return nil, err
	}
	checksum := sha256.New()
	file := &fileWriter{io.MultiWriter(w, checksum), checksum.Sum, compressor}
	_, err = fmt.Fprintf(file, "%s%d\n", magic, version)
	return file, err
}

func (f *fileWriter) part(fill func(io.Writer) error) error {
	var part bytes.Buffer
	f.compressor.Reset(&part)
	if err := fill(f.compressor); err != nil {
		return err
	}
	if err := f.compressor.Close(); err != nil {
		return err
	}
	if int64(part.Len()) > math.MaxUint32 {
		return fmt.Errorf("%w: one part has %s", ErrTooLarge, abi.Size(part.Len()))
	}
	if err := binary.Write(f, binary.BigEndian, uint32(part.Len())); err != nil {
		return err
	}
	_, err := part.WriteTo(f)
	return err
}

func (f *fileWriter) end() error {
	if err := binary.Write(f, binary.BigEndian, uint32(0)); err != nil {
		return err
	}
	_, err := f.Write(f.sum(nil))
	return err
}
