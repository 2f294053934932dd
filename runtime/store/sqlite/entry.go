package sqlite

import (
	"encoding/json"
	"unicode/utf8"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store/internal/pack"
)

// An entry is a pack of texts. The first is its value as JSON, less the fields
// that must come back byte for byte, which follow.

const (
	startSlot = iota
	endingSlot
	intentSlot
	outcomeSlot

	slotsPerFrame  = 2
	slotsPerRecord = 1 << 32
	maxFrames      = slotsPerRecord/slotsPerFrame - 1
)

// recordEntries joins records to their entries. CROSS makes SQLite start from the records.
const recordEntries = `records CROSS JOIN entries ON entries.id BETWEEN records.id << 32 AND (records.id << 32) + 0xffffffff`

func entryID(record int64, slot, seq int) int64 {
	return record*slotsPerRecord + int64(slot) + slotsPerFrame*int64(seq)
}

func packEntry(index *pack.Index, id int64, value any, exact ...[]byte) (*pack.Pack, error) {
	encoded, err := abi.Encode(value)
	if err != nil {
		return nil, err
	}
	return index.Pack(id, append([][]byte{encoded}, exact...)...), nil
}

func unpackEntry(texts [][]byte, value any, exact ...*[]byte) error {
	if len(texts) != 1+len(exact) || json.Unmarshal(texts[0], value) != nil {
		return damage("an entry is not what its place calls for")
	}
	for i, field := range exact {
		*field = texts[1+i]
	}
	return nil
}

// A storedOutcome has its sources as JSON, where they mostly repeat the reply.
type storedOutcome struct {
	journal.Outcome
	// Raw replaces the sources if JSON would change one.
	Raw []rawSource `json:"raw_sources,omitempty"`
}

type rawSource struct {
	Name []byte `json:"name"`
	Line int    `json:"line"`
	Text []byte `json:"text"`
}

func storeOutcome(outcome journal.Outcome) storedOutcome {
	stored, valid := storedOutcome{Outcome: outcome}, true
	stored.Reply, stored.Echo = nil, nil
	for _, source := range outcome.Sources {
		valid = valid && utf8.ValidString(source.Name) && utf8.ValidString(source.Text)
	}
	if !valid {
		stored.Sources = nil
		for _, source := range outcome.Sources {
			stored.Raw = append(stored.Raw, rawSource{[]byte(source.Name), source.Line, []byte(source.Text)})
		}
	}
	return stored
}

func (o storedOutcome) restore() *journal.Outcome {
	for _, source := range o.Raw {
		o.Sources = append(o.Sources, host.Source{Name: string(source.Name), Line: source.Line, Text: string(source.Text)})
	}
	return &o.Outcome
}

// progress is how far a record has come.
type progress struct {
	Frames int `json:"frames"`
	// Open says that the last frame has no outcome. Stake is that frame's.
	Open  bool       `json:"open,omitempty"`
	Stake *abi.Usage `json:"stake,omitempty"`
	// Hour is when that stake was first made.
	Hour int64 `json:"hour,omitempty"`
	// Settled is the sum of the outcomes' charges.
	Settled abi.Usage `json:"settled,omitzero"`
	Ended   bool      `json:"ended,omitempty"`
}

func (p progress) spent() abi.Usage {
	return p.Settled.Plus(journal.Frame{Stake: p.Stake}.Charge())
}

func (p progress) isOpen(seq int) bool { return p.Open && seq == p.Frames-1 }

// Scan implements sql.Scanner.
func (p *progress) Scan(value any) error {
	sealed, _ := value.([]byte)
	*p = progress{}
	return unseal(sealed, p)
}

// seal writes a small value as JSON with a checksum.
func seal(value any) ([]byte, error) {
	encoded, err := json.Marshal(value)
	return pack.Seal(0, encoded), err
}

func unseal(sealed []byte, value any) error {
	encoded, err := pack.Unseal(0, sealed)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, value)
}
