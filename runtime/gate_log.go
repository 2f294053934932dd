package runtime

import (
	"slices"

	"github.com/airlock/airlock/abi"
)

// What a parent can read of a work log. Events and the journal have all of it.
const (
	maxLogBytes    = 128 << 10
	maxStepBytes   = 500
	maxDetailBytes = 4 << 10
)

// A workLog keeps an instance's latest entries.
type workLog struct {
	entries        []abi.LogEntry
	bytes, dropped int64
}

func (g *gate) addToLog(x *exchange) error {
	g.emit(Event{Kind: Logged, Text: x.Text, Status: x.Status, Detail: x.Detail})
	entry := abi.LogEntry{Step: clipped(x.Text, maxStepBytes), Status: clipped(x.Status, maxStepBytes), Detail: clipped(x.Detail, maxDetailBytes)}
	log := &g.log
	if err := g.lease.Grow(logSize(entry)); err != nil {
		return err
	}
	log.entries, log.bytes = append(log.entries, entry), log.bytes+logSize(entry)
	for log.bytes > maxLogBytes {
		g.lease.Shrink(logSize(log.entries[0]))
		log.bytes -= logSize(log.entries[0])
		log.entries[0], log.entries, log.dropped = abi.LogEntry{}, log.entries[1:], log.dropped+1
	}
	return nil
}

func (l *workLog) whole() abi.LogPage {
	return abi.LogPage{Entries: slices.Clone(l.entries), First: l.dropped, Total: l.dropped + int64(len(l.entries))}
}

func (g *gate) readLog(x *exchange) (abi.LogPage, error) {
	log := abi.LogPage{Entries: g.log.entries, First: g.log.dropped}
	if x.Handle != 0 {
		papers, err := g.papersOf(x.Handle)
		if err != nil {
			return log, err
		}
		log = papers.log
	}
	total := log.First + int64(len(log.Entries))
	page := abi.LogPage{Entries: []abi.LogEntry{}, First: min(max(x.Offset, log.First), total), Total: total}
	room := pageBytes(x)
	for _, entry := range log.Entries[page.First-log.First:] {
		if room -= logSize(entry); room < 0 && len(page.Entries) > 0 {
			page.Next = page.First + int64(len(page.Entries))
			break
		}
		page.Entries = append(page.Entries, entry)
	}
	return page, nil
}

func logSize(entries ...abi.LogEntry) (size int64) {
	for _, entry := range entries {
		size += 3*itemBytes + int64(len(entry.Step)+len(entry.Status)+len(entry.Detail))
	}
	return size
}
