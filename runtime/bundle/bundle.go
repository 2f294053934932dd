package bundle

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/airlock/airlock/runtime/journal"
)

// A Bundle is one exported run, and a [journal.Reader] of it. Its modules and
// frames stay compressed until they are asked for.
type Bundle struct {
	records  []journal.Record
	modules  map[string][]byte
	frames   map[journal.Writer][]byte
	maxEntry int64
}

// Run is the id of the run.
func (b *Bundle) Run() string { return b.records[0].Start.Run }

// Records implements [journal.Reader]. Callers share the specs and endings, and must not change them.
func (b *Bundle) Records(_ context.Context, run string) ([]journal.Record, error) {
	if run != b.Run() {
		return nil, journal.ErrNotFound
	}
	return slices.Clone(b.records), nil
}

// Module implements [journal.Reader].
func (b *Bundle) Module(_ context.Context, digest string) (module []byte, err error) {
	part, found := b.modules[digest]
	if !found {
		return nil, journal.ErrNotFound
	}
	err = unpack(part, func(r *bufio.Reader) error {
		module, err = readField(r, b.maxEntry)
		return err
	})
	if errors.Is(err, io.EOF) {
		return nil, damaged("the module %.80q is missing", digest)
	}
	return module, err
}

var errEnough = errors.New("the caller wants no more frames")

// Frames implements [journal.Reader].
func (b *Bundle) Frames(ctx context.Context, record journal.Writer) iter.Seq2[journal.Frame, error] {
	return func(yield func(journal.Frame, error) bool) {
		err := b.eachFrame(ctx, record, func(frame journal.Frame, _ int64) error {
			if !yield(frame, nil) {
				return errEnough
			}
			return nil
		})
		if err != nil && !errors.Is(err, errEnough) {
			yield(journal.Frame{}, err)
		}
	}
}

func (b *Bundle) eachFrame(ctx context.Context, record journal.Writer, visit func(frame journal.Frame, weight int64) error) error {
	part, found := b.frames[record]
	if !found {
		return journal.ErrNotFound
	}
	return unpack(part, func(r *bufio.Reader) error {
		for requests := new(history); ctx.Err() == nil; {
			frame, weight, err := b.readFrame(r, requests)
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			if err := visit(frame, weight); err != nil {
				return err
			}
		}
		return context.Cause(ctx)
	})
}

func (b *Bundle) readFrame(r *bufio.Reader, requests *history) (frame journal.Frame, weight int64, err error) {
	var fields [4][]byte
	for i := range fields {
		if fields[i], err = readField(r, b.maxEntry); i > 0 && errors.Is(err, io.EOF) {
			return frame, 0, damaged("a frame is not whole")
		} else if err != nil {
			return frame, 0, err
		}
	}
	head, steps, reply, echo := fields[0], fields[1], fields[2], fields[3]
	request, err := requests.decode(steps, b.maxEntry)
	if err != nil {
		return frame, 0, err
	}
	if weight = weigh(head); weight > b.maxEntry {
		return frame, 0, fmt.Errorf("%w: a frame has too many sources or denials", ErrTooLarge)
	}
	if err := json.Unmarshal(head, &frame); err != nil {
		return frame, 0, damaged("a frame: %v", err)
	}
	if frame.Intent.Request = request; frame.Outcome != nil {
		frame.Outcome.Reply, frame.Outcome.Echo = reply, echo
	}
	return frame, weight + int64(max(len(request), len(steps))+len(reply)+len(echo)), nil
}
