package sdk

import (
	"fmt"
	"iter"
	"unicode/utf8"

	"github.com/airlock/airlock/abi"
)

// Log adds a step to the work log, which the parent sees only if it asks.
func (r *Run) Log(entry abi.LogEntry) {
	for detail := range pieces(entry.Detail) {
		_, _ = request[struct{}](r, abi.Request{Op: abi.OpLog, Text: entry.Step, Status: entry.Status, Detail: detail})
	}
}

// Logf adds a step without a status or a partial result.
func (r *Run) Logf(format string, args ...any) {
	r.Log(abi.LogEntry{Step: fmt.Sprintf(format, args...)})
}

// ReadLog returns a page of the work log of a child that has given a result.
// A maxBytes of 0 leaves the page's size to the host.
func (r *Run) ReadLog(handle int, offset, maxBytes int64) (abi.LogPage, error) {
	return request[abi.LogPage](r, abi.Request{Op: abi.OpReadLog, Handle: handle, Offset: offset, MaxBytes: maxBytes})
}

// Save keeps bulk as an artifact, in place of any of that name. The result lists it.
func (r *Run) Save(name, text string) error { return r.save(name, text, false) }

// Append adds to an artifact, or starts it.
func (r *Run) Append(name, text string) error { return r.save(name, text, true) }

func (r *Run) save(name, text string, adding bool) error {
	for piece := range pieces(text) {
		if _, err := request[abi.Artifact](r, abi.Request{Op: abi.OpSave, Name: name, Text: piece, Append: adding}); err != nil {
			return err
		}
		adding = true
	}
	return nil
}

// Adopt makes a child's artifact one of the agent's own, without reading it.
func (r *Run) Adopt(handle int, name string) error {
	_, err := request[abi.Artifact](r, abi.Request{Op: abi.OpSave, Name: name, Handle: handle})
	return err
}

// Read returns a page of a child's artifact. The handle 0 reads the agent's own,
// and those that its brief names. A maxBytes of 0 leaves the page's size to the host.
func (r *Run) Read(handle int, name string, offset, maxBytes int64) (abi.Page, error) {
	return request[abi.Page](r, abi.Request{Op: abi.OpRead, Handle: handle, Name: name, Offset: offset, MaxBytes: maxBytes})
}

// pieces cuts text so that each piece, escaped, fits in a request. There is at least one.
func pieces(text string) iter.Seq[string] {
	const most = 256 << 10
	return func(yield func(string) bool) {
		for {
			end := min(len(text), most)
			for end < len(text) && !utf8.RuneStart(text[end]) {
				end++
			}
			if !yield(text[:end]) || end == len(text) {
				return
			}
			text = text[end:]
		}
	}
}
