package runtime

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/internal/engine"
	"github.com/airlock/airlock/runtime/journal"
)

// A player is a host that answers from a journal.
type player struct {
	recorded record
	// changed is nil unless another agent stands in for the recorded one.
	changed *abi.Agent
	next    func() (journal.Frame, error, bool)
	grow    func(int64) error
	seq     int
	granted int64
	// fault is a divergence, or what kept the replay from going on.
	fault error
}

var errRecordingEnds = errors.New("the recording ends here")

func (p *player) differs(format string, args ...any) error {
	p.fault = &Divergence{Path: p.recorded.Start.Path, Attempt: p.recorded.Start.Attempt, Seq: p.seq, Difference: fmt.Sprintf(format, args...)}
	return p.fault
}

// stopsAtLastFrame is for a replay that has no recorded fuel to stop at.
func (p *player) stopsAtLastFrame() bool { return p.recorded.Ending == nil || p.changed != nil }

// mustEndAlone is for an instance that trapped or returned, which the host had no part in.
func (p *player) mustEndAlone() bool { return p.recorded.Ending != nil && !p.recorded.Ending.Imposed }

// TakeFuel grants what the recorded instance burnt and no more, which stops the
// replay where a cancel, a deadline or a budget stopped the run.
func (p *player) TakeFuel(need, want int64) (int64, error) {
	most := p.recorded.spec.effectiveLimits().Fuel
	if !p.stopsAtLastFrame() {
		most = p.recorded.Ending.Fuel
	}
	grant := max(min(want, most-p.granted), 0)
	if p.granted += grant; grant < need {
		return grant, errRecordingEnds
	}
	return grant, nil
}

func (p *player) Grow(bytes int64) error {
	p.fault = p.grow(bytes)
	return p.fault
}

func (p *player) frame() (frame journal.Frame, more bool) {
	frame, err, more := p.next()
	if err != nil {
		p.fault = notRead(err)
	}
	return frame, more && err == nil
}

func (p *player) Serve(in *engine.Instance, request []byte) ([]byte, error) {
	frame, more := p.frame()
	if !more {
		if p.fault == nil && p.mustEndAlone() {
			return nil, p.differs("the guest sends %.80q where the journal ends", request)
		}
		return nil, errRecordingEnds
	}
	if want := frame.Intent.Request; !bytes.Equal(request, want) {
		same := 0
		for same < min(len(request), len(want)) && request[same] == want[same] {
			same++
		}
		from := max(same-20, 0)
		return nil, p.differs("from byte %d the request has %.80q, and the journal %.80q", from, request[from:], want[from:])
	}
	if fuel := in.Fuel(); fuel != frame.Intent.Fuel && p.changed == nil {
		return nil, p.differs("the request comes after %d units of fuel, and in the journal after %d", fuel, frame.Intent.Fuel)
	}
	if p.seq++; p.stopsAtLastFrame() && !p.mustEndAlone() && p.seq == p.recorded.Frames {
		return nil, errRecordingEnds
	}
	if frame.Outcome == nil {
		// The host stopped in the middle of this request, at the instance's last unit of fuel.
		return nil, cmp.Or(in.Burn(max(cmp.Or(p.recorded.Ending, &journal.Ending{}).Fuel-in.Fuel(), 0)), errRecordingEnds)
	}
	if err := in.Burn(min(max(frame.Outcome.Fuel, 0), 1<<60)); err != nil || frame.Outcome.Reply == nil {
		return nil, errRecordingEnds
	}
	in.AdvanceClock(frame.Outcome.Elapsed)
	return p.replyTo(request, frame.Outcome.Reply)
}

// replyTo gives a changed agent its own entry and config, which is where a Markdown agent's changes are.
func (p *player) replyTo(request, recorded []byte) ([]byte, error) {
	if p.changed == nil {
		return recorded, nil
	}
	var reply abi.Reply[abi.BriefReply]
	if parsed, err := abi.ParseRequest(request); err != nil || parsed.Op != abi.OpBrief || json.Unmarshal(recorded, &reply) != nil || reply.OK == nil {
		return recorded, nil //nolint:nilerr // the recorded reply to a bad request is a refusal
	}
	reply.OK.Entry, reply.OK.Config = p.changed.Entry, p.changed.Config
	return abi.Encode(reply)
}

func (p *player) compareEnding(exit engine.Exit) error {
	if frame, more := p.frame(); more {
		return p.differs("the guest ends where the journal has the request %.80q", frame.Intent.Request)
	}
	ending := p.recorded.Ending
	if !p.stopsAtLastFrame() && exit.Fuel != ending.Fuel {
		return p.differs("the guest ends after %d units of fuel, and in the journal after %d", exit.Fuel, ending.Fuel)
	}
	if p.fault != nil || !p.mustEndAlone() {
		return p.fault
	}
	if got, want := asFailure(cmp.Or[error](exit.Err, errNoResult)), ending.Result.Failure; want == nil || *got != *want {
		return p.differs("the guest ends with %q, and in the journal with %q", got, want)
	}
	return nil
}
