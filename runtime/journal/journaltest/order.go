package journaltest

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/airlock/airlock/runtime/journal"
)

var orderChecks = map[string]func(subject){
	"what never began is not found": func(s subject) {
		w := s.begin(sampleStart("run", "0"))
		s.refusesAll(journal.Writer{Run: "run", Path: "0.0", Epoch: w.Epoch}, 0, journal.ErrNotFound)
		s.refusesAll(journal.Writer{Run: "other", Path: "0", Epoch: w.Epoch}, 0, journal.ErrNotFound)
		_, err := s.journal.Read(s.Context(), "other")
		s.expect("read", err, journal.ErrNotFound)
	},
	"entries come in order, once each": func(s subject) {
		w := s.begin(sampleStart("run", "0"))
		for seq := range 2 {
			s.expect("an outcome before its intent", s.conclude(w, seq), journal.ErrOutOfOrder)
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
		s.write(sampleInstance("run", "0", 1))
		s.refusesAll(s.begin(sampleStart("run", "0")), 1, journal.ErrOutOfOrder)

		w := s.begin(sampleStart("cut", "0"))
		s.must(s.intend(w, 0))
		s.must(s.end(w))
		s.refusesAll(w, 0, journal.ErrOutOfOrder)
	},
	"beginning again keeps the record and shuts out earlier writers": func(s subject) {
		first, sibling := s.begin(sampleStart("run", "0")), s.begin(sampleStart("run", "0.0"))
		s.must(s.intend(first, 0))
		second := s.begin(journal.Start{Run: "run", Path: "0", Spec: []byte("{}")})
		third := s.begin(sampleStart("run", "0"))
		if first.Epoch >= second.Epoch || second.Epoch >= third.Epoch {
			s.Errorf("the epochs %d, %d and %d do not rise", first.Epoch, second.Epoch, third.Epoch)
		}
		s.refusesAll(first, 0, journal.ErrSuperseded)
		s.refusesAll(second, 0, journal.ErrSuperseded)
		s.must(errors.Join(s.conclude(third, 0), s.end(third), s.end(sibling)))
		s.holds(sampleInstance("run", "0", 1), sampleInstance("run", "0.0", 0))
	},
	"of writers that begin at once, one is left": func(s subject) {
		writers := make([]journal.Writer, 16)
		var racing sync.WaitGroup
		for i := range writers {
			racing.Go(func() {
				var err error
				writers[i], err = s.journal.Begin(s.Context(), sampleStart("run", "0"))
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
		s.holds(sampleInstance("run", "0", 0))
	},
}

func (s subject) refusesAll(w journal.Writer, seq int, want error) {
	s.Helper()
	s.expect("intend", s.intend(w, seq), want)
	s.expect("conclude", s.conclude(w, seq), want)
	s.expect("end", s.end(w), want)
}
