package bundle

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/runtime/journal"
)

// Read reads a whole bundle and checks all of it. The file is not trusted: limit
// bounds the memory that it can claim, in bytes, and so the time. Zero means [DefaultLimit].
//
// The checksum finds accidents. It does not say who made the file.
func Read(ctx context.Context, file io.Reader, limit int64) (*Bundle, error) {
	limit = min(cmp.Or(max(limit, 0), DefaultLimit), math.MaxInt64/(2*frameFactor))
	l := loader{
		Bundle:   &Bundle{maxEntry: limit / entryShare, modules: map[string][]byte{}, frames: map[journal.Writer][]byte{}},
		memory:   allowance{limit, limit, "of memory"},
		unpacked: allowance{frameFactor * limit, frameFactor * limit, "of frames, once unpacked"},
	}
	parts, err := readParts(file, &l.memory)
	if err != nil {
		return nil, err
	}
	if err := l.load(ctx, parts); err != nil {
		return nil, err
	}
	return l.Bundle, nil
}

type loader struct {
	*Bundle
	memory, unpacked allowance
}

func (l *loader) load(ctx context.Context, parts [][]byte) error {
	if len(parts) == 0 {
		return damaged("it holds no run")
	}
	if err := unpack(parts[0], l.readRecords); err != nil {
		return err
	}
	digests := modulesOf(l.records)
	if want := 1 + len(digests) + len(l.records); len(parts) != want {
		return damaged("it has %d parts, and its records call for %d", len(parts), want)
	}
	for i, digest := range digests {
		l.modules[digest] = parts[1+i]
		module, err := l.Module(ctx, digest)
		if err := cmp.Or(err, l.memory.spend(int64(len(module))), context.Cause(ctx)); err != nil {
			return err
		}
		if digestOf(module) != digest {
			return damaged("the module %.80q has another digest", digest)
		}
	}
	for i := range l.records {
		record := &l.records[i]
		l.frames[record.Writer] = parts[1+len(digests)+i]
		if err := l.checkFrames(ctx, record); err != nil {
			return fmt.Errorf("%w (instance %s)", err, record.Start.Path)
		}
	}
	return nil
}

func (l *loader) readRecords(r *bufio.Reader) error {
	epochs := map[string]int64{}
	for {
		field, err := readField(r, l.maxEntry)
		switch {
		case errors.Is(err, io.EOF) && len(l.records) == 0:
			return damaged("it holds no run")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		weight := weigh(field)
		if weight > l.maxEntry {
			return fmt.Errorf("%w: record %d takes more than %s of memory", ErrTooLarge, len(l.records), abi.Size(l.maxEntry))
		}
		if err := l.memory.spend(weight + partWeight); err != nil {
			return err
		}
		var record journal.Record
		if err := json.Unmarshal(field, &record); err != nil {
			return damaged("record %d: %v", len(l.records), err)
		}
		l.records = append(l.records, record)
		if problem := l.problemOf(record, epochs); problem != "" {
			return damaged("record %d %s", len(l.records)-1, problem)
		}
		epochs[record.Writer.Path] = record.Writer.Epoch
	}
}

var (
	runID        = regexp.MustCompile(`^[\w.-]{1,128}$`)
	instancePath = regexp.MustCompile(`^0(\.\d+)*$`)
)

func (l *loader) problemOf(record journal.Record, epochs map[string]int64) string {
	start, writer := record.Start, record.Writer
	earlier, ranBefore := epochs[writer.Path]
	switch {
	case !runID.MatchString(start.Run) || len(start.Path) > 1024 || !instancePath.MatchString(start.Path):
		return "has a malformed run or path"
	case start.Run != l.Run() || writer.Run != start.Run || writer.Path != start.Path:
		return "belongs to another run or instance"
	case len(epochs) == 0 && start.Path != lineage.Root:
		return "is not the root"
	case ranBefore && writer.Epoch <= earlier:
		return "repeats an earlier one"
	}
	return ""
}

// checkFrames also adds up what the record spent, so that its bill agrees with its frames.
func (l *loader) checkFrames(ctx context.Context, record *journal.Record) error {
	count, open := 0, false
	record.Spent = abi.Usage{}
	err := l.eachFrame(ctx, record.Writer, func(frame journal.Frame, weight int64) error {
		if open {
			return damaged("frame %d has no outcome, and is not the last", count-1)
		}
		count, open = count+1, frame.Outcome == nil
		record.Spent = record.Spent.Plus(frame.Charge())
		return cmp.Or(l.memory.spend(frameWeight), l.unpacked.spend(weight))
	})
	if err == nil && count != record.Frames {
		return damaged("it has %d frames, and its record says %d", count, record.Frames)
	}
	return err
}
