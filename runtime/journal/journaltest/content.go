package journaltest

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"sync"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime/journal"
)

var contentChecks = map[string]func(subject){
	"what is written is read": func(s subject) {
		s.write(sampleInstance("run", "0", 12))
		s.holds(sampleInstance("run", "0", 12))
	},
	"an instance that died has no last outcome and no ending": func(s subject) {
		died := sampleInstance("run", "0", 2)
		died.Frames[1].Outcome, died.Ending = nil, nil
		unstarted := instance{Start: sampleStart("run", "0.1")}
		s.write(died)
		s.write(unstarted)
		s.holds(died, unstarted)
	},
	"an outcome without a reply is still an outcome": func(s subject) {
		sample := sampleInstance("run", "0", 1)
		sample.Frames[0].Outcome = &journal.Outcome{}
		s.write(sample)
		if got := s.read("run")[0].Frames[0].Outcome; got == nil || got.Reply != nil || got.Echo != nil {
			s.Errorf("got %+v, want an outcome whose reply and echo are nil", got)
		}
	},
	"requests and replies are any bytes": func(s subject) {
		sample := sampleInstance("run", "0", 4)
		for seq, data := range [][]byte{[]byte("{\"op\":\"\xff\xc0\"}"), {0, 0}, []byte(" not json "), bytes.Repeat([]byte{0x80}, 1<<20)} {
			sample.Frames[seq].Intent.Request, sample.Frames[seq].Outcome.Reply = data, data
		}
		s.write(sample)
		s.holds(sample)
	},
	"a request may be empty": func(s subject) {
		s.must(s.journal.Intend(s.Context(), s.begin(sampleStart("run", "0")), 0, journal.Intent{}))
		if frames := s.read("run")[0].Frames; len(frames) != 1 || len(frames[0].Intent.Request) != 0 {
			s.Errorf("got %+v, want one empty request", frames)
		}
	},
	"a source is any bytes": func(s subject) {
		sample := sampleInstance("run", "0", 1)
		want := []host.Source{{Name: "caf\xe9.txt", Line: 3, Text: "d\xe9j\xe0"}, {Name: "plain", Text: "月"}}
		sample.Frames[0].Outcome.Sources = want
		s.write(sample)
		if got := s.read("run")[0].Frames[0].Outcome.Sources; !slices.Equal(got, want) {
			s.Errorf("got %#v, want %#v", got, want)
		}
	},
	"a frame costs its last stake until it has an outcome": func(s subject) {
		died := sampleInstance("run", "0", 3)
		died.Frames[0].Stake, died.Frames[2].Stake, died.Frames[2].Outcome, died.Ending = &sampleStake, &abi.Usage{ToolCalls: 7}, nil, nil
		s.must(s.stake(s.write(died), 2))
		died.Frames[2].Stake = &sampleStake
		s.holds(died)
		if got := s.records("run")[0].Spent; got.TotalTokens != 12+12+900 || got.ModelCalls != 3 || got.ToolCalls != 0 {
			s.Errorf("spent %+v, want two outcomes and the later stake", got)
		}
	},
	"a stake of nothing is still a stake, and outlasts the ending": func(s subject) {
		sample := sampleInstance("run", "0", 2)
		sample.Frames[0].Stake, sample.Frames[1].Stake, sample.Frames[1].Outcome = &abi.Usage{}, &sampleStake, nil
		s.write(sample)
		s.holds(sample)
	},
	"a module is kept once, by its digest": func(s subject) {
		start, native, code := sampleStart("run", "0"), sampleStart("run", "0.1"), sampleModule("first")
		native.Module = ""
		s.begin(native)
		for _, given := range [][]byte{code, nil} {
			_, err := s.journal.Begin(s.Context(), start, given)
			s.must(err)
			clear(given)
			got, err := s.journal.Module(s.Context(), start.Module)
			if err != nil || !bytes.Equal(got, sampleModule("first")) {
				s.Errorf("got %q and %v, want the first module", got, err)
			}
			clear(got)
		}
		for _, digest := range []string{"", "sha256:bb"} {
			_, err := s.journal.Module(s.Context(), digest)
			s.expect("the module "+digest, err, journal.ErrNotFound)
		}
	},
	"a reader may write between frames, and stop early": func(s subject) {
		const frames = 150
		w, other, seq := s.write(sampleInstance("run", "0", frames)), s.begin(sampleStart("other", "0")), 0
		for frame, err := range s.journal.Frames(s.Context(), w) {
			s.must(errors.Join(err, s.journal.Intend(s.Context(), other, seq, frame.Intent), s.conclude(other, seq)))
			if seq++; s.records("other")[0].Frames == frames-1 {
				break
			}
		}
		s.must(s.end(other))
		s.holds(sampleInstance("other", "0", frames-1))
	},
	"no memory is shared with writers or readers": func(s subject) {
		written := sampleInstance("run", "0", 1)
		s.write(written)
		scribbleOn(written)
		scribbleOn(s.read("run")[0])
		s.holds(sampleInstance("run", "0", 1))
	},
	"instances come in the order in which they began, run by run": func(s subject) {
		var want []instance
		for i, path := range []string{"0", "0.2", "0.10", "0.1", "0.2.0"} {
			want = append(want, sampleInstance("run", path, i))
			s.write(want[i])
			s.write(sampleInstance("RUN", path, 1))
		}
		again := instance{Start: sampleStart("run", "0.2")}
		s.write(again)
		s.holds(append(want, again)...)
	},
	"instances write at once": func(s subject) {
		const instances, frames = 16, 20
		var want []instance
		var writers sync.WaitGroup
		for i := range instances {
			want = append(want, sampleInstance("run", "0."+strconv.Itoa(i), frames))
			w := s.begin(want[i].Start)
			writers.Go(func() {
				for seq := range frames {
					s.expect("intend", s.intend(w, seq), nil)
					s.expect("conclude", s.conclude(w, seq), nil)
				}
				_, err := s.journal.Records(s.Context(), "run")
				s.expect("read", err, nil)
				s.expect("end", s.end(w), nil)
			})
		}
		writers.Wait()
		s.holds(want...)
	},
}

func scribbleOn(sample instance) {
	frame, result := &sample.Frames[0], &sample.Ending.Result
	for _, data := range [][]byte{sample.Start.Spec, frame.Intent.Request, frame.Outcome.Reply, frame.Outcome.Echo, result.Output} {
		clear(data)
	}
	frame.Intent.Fuel, frame.Outcome.Fuel, sample.Ending.Fuel = 0, 0, 0
	result.Evidence[0].Quote, result.Failure.Message, result.Artifacts[0].Content, frame.Outcome.Sources[0].Text = "", "", "", ""
}
