package record

import (
	"encoding/json"
	"unicode/utf8"

	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime/journal"
)

// An entry is a pack of texts. The first is its value as JSON, less the fields
// that must come back byte for byte, which follow. Its id is its record's number
// times 2^32, plus a slot.

const (
	startSlot = iota
	endingSlot
	intentSlot
	outcomeSlot

	slotsPerFrame  = 2
	slotsPerRecord = 1 << 32
	maxFrames      = slotsPerRecord/slotsPerFrame - 1
)

func entryID(record int64, slot, seq int) int64 {
	return record*slotsPerRecord + int64(slot) + slotsPerFrame*int64(seq)
}

func unpackEntry(texts [][]byte, value any, exact ...*[]byte) error {
	if len(texts) != 1+len(exact) || json.Unmarshal(texts[0], value) != nil {
		return Damage("an entry is not what its place calls for")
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
