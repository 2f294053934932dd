package record

import (
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store/internal/pack"
)

// Progress is how far a record has come.
type Progress struct {
	Frames int `json:"frames"`
	// Open says that the last frame has no outcome. Stake is that frame's.
	Open  bool       `json:"open,omitempty"`
	Stake *abi.Usage `json:"stake,omitempty"`
	// Hour is when that frame was first staked.
	Hour int64 `json:"hour,omitempty"`
	// Settled is the sum of the outcomes' charges.
	Settled abi.Usage `json:"settled,omitzero"`
	Ended   bool      `json:"ended,omitempty"`
}

// Spent is the record's bill.
func (p Progress) Spent() abi.Usage { return p.Settled.Plus(journal.Frame{Stake: p.Stake}.Charge()) }

func (p Progress) isOpen(seq int) bool { return p.Open && seq == p.Frames-1 }

// Scan implements sql.Scanner, for the Progress of a [Change].
func (p *Progress) Scan(value any) error {
	sealed, _ := value.([]byte)
	*p = Progress{}
	return pack.UnsealJSON(sealed, p)
}

// HourOf numbers the hours since 1970.
func HourOf(t time.Time) int64 { return t.Unix() / 3600 }
