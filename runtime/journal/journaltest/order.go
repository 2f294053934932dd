package journaltest

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/airlock/airlock/runtime/journal"
)

var orderChecks = map[string]func(subject){
	"what never began is not found": func(s subject) {
		w := s.begin(sampleStart("run", "0"))
		s.refusesAll(journal.Writer{Run: "run", Path: "0.1", Epoch: w.Epoch}, 0, journal.ErrNotFound)
		s.refusesAll(journal.Writer{Run: "other", Path: "0", Epoch: w.Epoch}, 0, journal.ErrNotFound)
		_, err := s.journal.Records(s.Context(), "other")
		s.expect("records", err, journal.ErrNotFound)
		for _, unknown := range []journal.Writer{{Run: "other", Path: "0", Epoch: w.Epoch}, {Run: "run", Path: "0.1", Epoch: w.Epoch}, {Run: "run", Path: "0", Epoch: w.Epoch + 1}} {
			var yielded []error
			for _, err := range s.journal.Frames(s.Context(), unknown) {
				yielded = append(yielded, err)
			}
			if len(yielded) != 1 || !errors.Is(yielded[0], journal.ErrNotFound) {
				s.Errorf("the frames of %+v gave %v, want ErrNotFound once", unknown, yielded)
			}
		}
	},
	"a run is resumed once for each attempt": func(s subject) {
		start := sampleStart("run", "0")
		s.begin(start)
		start.Attempt = 1
		s.must(s.end(s.begin(start)))
		_, err := s.journal.Begin(s.Context(), start, sampleModule(start.Module))
		s.expect("the same attempt again", err, journal.ErrSuperseded)
	},
	"entries come in order, once each": func(s subject) {
		w := s.begin(sampleStart("run", "0"))
		for seq := range 2 {
			s.expect("an outcome before its intent", s.conclude(w, seq), journal.ErrOutOfOrder)
			s.expect("a stake before its intent", s.stake(w, seq), journal.ErrOutOfOrder)
			s.expect("a stake after its outcome", s.stake(w, seq-1), journal.ErrOutOfOrder)
			s.expect("an earlier outcome", s.conclude(w, seq-1), journal.ErrOutOfOrder)
			s.expect("an earlier intent", s.intend(w, seq-1), journal.ErrOutOfOrder)
			s.expect("a gap", s.intend(w, seq+1), journal.ErrOutOfOrder)
			s.must(s.intend(w, seq))
			s.expect("the intent again", s.intend(w, seq), journal.ErrOutOfOrder)
			s.expect("an intent before the last outcome", s.intend(w, seq+1), journal.ErrOutOfOrder)
			s.must(s.conclude(w, seq))
		}
		s.must(s.end(w))
		s.holds(sampleInstance("run", "0", 2))
	},
	"nothing follows the ending": func(s subject) {
		s.refusesAll(s.write(sampleInstance("run", "0", 1)), 1, journal.ErrOutOfOrder)

		w := s.begin(sampleStart("cut", "0"))
		s.must(s.intend(w, 0))
		s.must(s.end(w))
		s.refusesAll(w, 0, journal.ErrOutOfOrder)
	},
	"beginning again adds a record, keeps the earlier ones and shuts their writers out": func(s subject) {
		died, sibling := sampleInstance("run", "0", 1), sampleInstance("run", "0.1", 0)
		died.Frames[0].Stake, died.Frames[0].Outcome, died.Ending = &sampleStake, nil, nil
		ended, last := sampleInstance("run", "0", 2), sampleInstance("run", "0", 1)
		ended.Start.Attempt, last.Start.Attempt = 1, 2
		first, beside := s.write(died), s.begin(sibling.Start)
		second, third := s.write(ended), s.begin(last.Start)
		if first.Epoch >= second.Epoch || second.Epoch >= third.Epoch {
			s.Errorf("the epochs %d, %d and %d do not rise", first.Epoch, second.Epoch, third.Epoch)
		}
		s.refusesAll(first, 0, journal.ErrSuperseded)
		s.refusesAll(second, 2, journal.ErrSuperseded)
		s.must(errors.Join(s.intend(third, 0), s.conclude(third, 0), s.end(third), s.end(beside)))
		s.holds(died, sibling, ended, last)
		for i, record := range s.records("run") {
			if want := []journal.Writer{first, beside, second, third}[i]; record.Writer != want {
				s.Errorf("record %d has the writer %+v, want %+v", i, record.Writer, want)
			}
		}
	},
	"of writers that begin at once, one is left": func(s subject) {
		writers := make([]journal.Writer, 16)
		var racing sync.WaitGroup
		for i := range writers {
			racing.Go(func() {
				var err error
				writers[i], err = s.journal.Begin(s.Context(), sampleStart("run", "0"), nil)
				s.expect("begin", err, nil)
			})
		}
		racing.Wait()
		var superseded atomic.Int64
		for _, w := range writers {
			racing.Go(func() {
				if errors.Is(s.end(w), journal.ErrSuperseded) {
					superseded.Add(1)
				}
			})
		}
		racing.Wait()
		if got := int(superseded.Load()); got != len(writers)-1 {
			s.Errorf("%d of %d writers were shut out", got, len(writers))
		}
		s.holds(append(slices.Repeat([]instance{{Start: sampleStart("run", "0")}}, len(writers)-1), sampleInstance("run", "0", 0))...)
	},
}

func (s subject) refusesAll(w journal.Writer, seq int, want error) {
	s.Helper()
	s.expect("intend", s.intend(w, seq), want)
	s.expect("stake", s.stake(w, seq), want)
	s.expect("conclude", s.conclude(w, seq), want)
	s.expect("end", s.end(w), want)
}
