package workspace

import "context"

// Charges for work other than reading, in units of about one byte read.
const (
	callCost   = 1024
	lookupCost = 512 // asking the system about one file
	entryCost  = 64  // listing, or passing over, one name in a folder

	meterBatch = 16 << 10
)

// A meter charges a call's work in batches. Its first error, from the charge
// or from the context, is final.
type meter struct {
	ctx    context.Context
	charge func(units int64) error
	owed   int64
	err    error
}

// add records work, and reports whether the call may go on.
func (m *meter) add(units int) bool {
	if m.owed += int64(units); m.owed >= meterBatch {
		return m.settle() == nil
	}
	return m.err == nil
}

// alive is for work that is not charged, but must still stop when told to.
func (m *meter) alive() bool {
	if m.err == nil {
		m.err = m.ctx.Err()
	}
	return m.err == nil
}

func (m *meter) settle() error {
	if m.alive() && m.owed > 0 && m.charge != nil {
		m.err = m.charge(m.owed)
	}
	m.owed = 0
	return m.err
}
