package journaltest

import (
	"bytes"
	"strconv"
	"sync"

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
		unstarted := journal.Instance{Start: sampleStart("run", "0.0")}
		s.write(died)
		s.write(unstarted)
		s.holds(died, unstarted)
	},
	"an outcome without a reply is still an outcome": func(s subject) {
		instance := sampleInstance("run", "0", 1)
		instance.Frames[0].Outcome = &journal.Outcome{}
		s.write(instance)
		if got := s.read("run")[0].Frames[0].Outcome; got == nil || got.Reply != nil || got.Echo != nil {
			s.Errorf("got %+v, want an outcome whose reply and echo are nil", got)
		}
	},
	"requests and replies are any bytes": func(s subject) {
		instance := sampleInstance("run", "0", 4)
		for seq, data := range [][]byte{[]byte("{\"op\":\"\xff\xc0\"}"), {0, 0}, []byte(" not json "), bytes.Repeat([]byte{0x80}, 1<<20)} {
			instance.Frames[seq].Intent.Request, instance.Frames[seq].Outcome.Reply = data, data
		}
		s.write(instance)
		s.holds(instance)
	},
	"a request may be empty": func(s subject) {
		s.must(s.journal.Intend(s.Context(), s.begin(sampleStart("run", "0")), 0, journal.Intent{}))
		if frames := s.read("run")[0].Frames; len(frames) != 1 || len(frames[0].Intent.Request) != 0 {
			s.Errorf("got %+v, want one empty request", frames)
		}
	},
	"no memory is shared with writers or readers": func(s subject) {
		written := sampleInstance("run", "0", 1)
		s.write(written)
		scribbleOn(written)
		scribbleOn(s.read("run")[0])
		s.holds(sampleInstance("run", "0", 1))
	},
	"instances come in the order in which they began, run by run": func(s subject) {
		var want []journal.Instance
		for i, path := range []string{"0", "0.2", "0.10", "0.1", "0.2.0"} {
			want = append(want, sampleInstance("run", path, i))
			s.write(want[i])
			s.write(sampleInstance("RUN", path, 1))
		}
		s.begin(sampleStart("run", "0.2"))
		s.holds(want...)
	},
	"instances write at once": func(s subject) {
		const instances, frames = 16, 20
		var want []journal.Instance
		var writers sync.WaitGroup
		for i := range instances {
			want = append(want, sampleInstance("run", "0."+strconv.Itoa(i), frames))
			w := s.begin(want[i].Start)
			writers.Go(func() {
				for seq := range frames {
					s.expect("intend", s.intend(w, seq), nil)
					s.expect("conclude", s.conclude(w, seq), nil)
				}
				_, err := s.journal.Read(s.Context(), "run")
				s.expect("read", err, nil)
				s.expect("end", s.end(w), nil)
			})
		}
		writers.Wait()
		s.holds(want...)
	},
}

func scribbleOn(instance journal.Instance) {
	frame, result := &instance.Frames[0], &instance.Ending.Result
	for _, data := range [][]byte{instance.Start.Spec, frame.Intent.Request, frame.Outcome.Reply, frame.Outcome.Echo, result.Output} {
		clear(data)
	}
	frame.Intent.Fuel, frame.Outcome.Fuel, instance.Ending.Fuel = 0, 0, 0
	result.Evidence[0].Quote, result.Failure.Message = "", ""
}
