package runtime

import (
	"errors"
	"strconv"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/journal"
)

// A machine is the sender of a request: an *engine.Instance, or a leader.
type machine interface {
	Burn(units int64) error
	Fuel() int64
	ReturnFuel() int64
	AdvanceClock(time.Duration)
}

// An exchange is one request on its way through the gate.
type exchange struct {
	*abi.Request
	machine machine
	size    int64
	// key names the request in the ledger.
	key          string
	reservations int
	takeover     int
	seq          int
	// began and fuel are what the instance had used before it.
	began time.Duration
	fuel  int64
	// taped is set where an earlier attempt made the same request.
	taped *step
	// started are the children of a taped delegate request whose reply no longer holds.
	started   []*child
	outcome   journal.Outcome
	concluded bool
}

// burn charges the guest for the host's work. A taped request costs what it did then.
func (x *exchange) burn(units int64) error {
	if x.taped != nil {
		return nil
	}
	return x.machine.Burn(min(max(units, 0), 1<<60))
}

func (x *exchange) burnCounting(bytes int64) error { return x.burn(bytes * countFuelPerByte) }

// nextReservation is new after a takeover too, since a settled id reserves nothing.
func (x *exchange) nextReservation() string {
	x.reservations++
	return x.key + "#" + strconv.Itoa(x.takeover) + "." + strconv.Itoa(x.reservations)
}

// deny notes err if it is a denial, and returns it.
func (x *exchange) deny(tool string, err error) error {
	if refusal, ok := errors.AsType[*abi.Error](err); ok && refusal.Code == abi.Denied {
		x.outcome.Denials = append(x.outcome.Denials, abi.Denial{Tool: tool, Message: refusal.Message, Grant: refusal.Grant})
	}
	return err
}
