package record

import (
	"iter"

	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store/internal/pack"
)

// Frames are read in batches, so that no snapshot stays open while the caller works.
const (
	BatchFrames = 64
	BatchBytes  = 4 << 20
)

// A Reader reads the entries of one run. Its store sets the loaders, which give
// [ErrMissing] for an entry that is not there.
type Reader struct {
	Pack, Stake pack.Loader
	packs       pack.Reader
}

func (r *Reader) read(id int64, value any, exact ...*[]byte) error {
	texts, err := r.packs.Texts(r.Pack, id)
	if err != nil {
		return err
	}
	return unpackEntry(texts, value, exact...)
}

// Record reads the start and the ending of the record of that number.
func (r *Reader) Record(w journal.Writer, number int64, p Progress) (journal.Record, error) {
	record := journal.Record{Writer: w, Frames: p.Frames, Spent: p.Spent()}
	err := r.read(entryID(number, startSlot, 0), &record.Start, (*[]byte)(&record.Start.Spec))
	if err == nil && p.Ended {
		record.Ending, err = r.Ending(number)
	}
	return record, err
}

// Ending reads the ending of a record that has one.
func (r *Reader) Ending(number int64) (*journal.Ending, error) {
	ending := &journal.Ending{}
	return ending, r.read(entryID(number, endingSlot, 0), ending)
}

// A Batch reads some frames of the record of that number.
type Batch func(number int64, p Progress) error

// Frames yields the frames that a record has when it is first asked. For each
// batch, snapshot sets the reader's loaders and calls read. It may start over.
func Frames(snapshot func(r *Reader, read Batch) error) iter.Seq2[journal.Frame, error] {
	return func(yield func(journal.Frame, error) bool) {
		var r Reader
		for seq, end := 0, -1; seq != end; {
			var batch []journal.Frame
			err := snapshot(&r, func(number int64, p Progress) (err error) {
				if end < 0 {
					end = p.Frames
				}
				batch, err = r.frames(number, p, seq, min(end, seq+BatchFrames))
				return err
			})
			for _, frame := range batch {
				if seq++; !yield(frame, nil) {
					return
				}
			}
			if err != nil {
				yield(journal.Frame{}, err)
				return
			}
		}
	}
}

func (r *Reader) frames(number int64, p Progress, seq, end int) (batch []journal.Frame, err error) {
	for size := 0; seq < end && size < BatchBytes; seq++ {
		frame, err := r.frame(number, seq, p)
		if err != nil {
			return batch, err
		}
		if batch, size = append(batch, frame), size+len(frame.Intent.Request); frame.Outcome != nil {
			size += len(frame.Outcome.Reply)
		}
	}
	return batch, nil
}

func (r *Reader) frame(number int64, seq int, p Progress) (frame journal.Frame, err error) {
	if err := r.read(entryID(number, intentSlot, seq), &frame.Intent, &frame.Intent.Request); err != nil {
		return frame, err
	}
	if p.isOpen(seq) {
		frame.Stake = p.Stake
		return frame, nil
	}
	var outcome storedOutcome
	if err := r.read(entryID(number, outcomeSlot, seq), &outcome, &outcome.Reply, (*[]byte)(&outcome.Echo)); err != nil {
		return frame, err
	}
	frame.Outcome = outcome.restore()
	stake, err := r.Stake(entryID(number, outcomeSlot, seq))
	if err == nil {
		err = pack.UnsealJSON(stake, &frame.Stake)
	}
	return frame, err
}
