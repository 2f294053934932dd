package shell

import "time"

// Charges, in units of about one byte read.
const (
	callCost         = 1 << 16
	argumentByteCost = 16
	millisecondCost  = 100_000
)

// A meter charges a command for its time and output while it runs.
type meter struct {
	charge func(units int64) error
	// The time up to since, and this much output, have been charged.
	since  time.Time
	output int64
}

func (m *meter) add(units int64) error {
	if m.charge == nil {
		return nil
	}
	return m.charge(units)
}

// advance charges up to now, given all the output so far.
func (m *meter) advance(output int64) error {
	elapsed := time.Since(m.since).Truncate(time.Millisecond)
	units := elapsed.Milliseconds()*millisecondCost + output - m.output
	m.since, m.output = m.since.Add(elapsed), output
	return m.add(units)
}
