package memory

import (
	"context"
	"time"

	"github.com/airlock/airlock/host"
)

// An Op is a kind of [Access].
type Op string

// The kinds of access.
const (
	OpRead      Op = "read"
	OpRecall    Op = "recall"
	OpWrite        = Op(Write)
	OpConfirm      = Op(Confirm)
	OpDeprecate    = Op(Deprecate)
	OpConflict  Op = "conflict" // a change that was refused for its version
	OpPropose   Op = "propose"
	OpAccept    Op = "accept"
	OpReject    Op = "reject"
	OpForget    Op = "forget"
)

// An Access is one line of the log.
type Access struct {
	Time time.Time `json:"time"`
	// Task and Run are where it happened. For a verdict, they are the proposal's.
	Task string `json:"task,omitempty"`
	Run  string `json:"run,omitempty"`
	By   Source `json:"by,omitzero"`
	Op   Op     `json:"op"`
	// Query is what a read or a recall looked for.
	Query string `json:"query,omitempty"`
	// Entries are those that were changed, or whose text was shown.
	Entries  []Ref  `json:"entries,omitempty"`
	Proposal string `json:"proposal,omitempty"`
	// Note says what fell short, such as a search that could use no vectors.
	Note string `json:"note,omitempty"`
	// Call is the [host.Call.Key] of a change.
	Call string `json:"call,omitempty"`
}

// A Ref names a version of an entry, and who wrote it.
type Ref struct {
	Layer   Layer  `json:"layer"`
	Scope   Scope  `json:"scope"`
	Key     string `json:"key"`
	Version int64  `json:"version"`
	Source  Source `json:"source,omitzero"`
}

func refsTo(entries ...Entry) (refs []Ref) {
	for _, e := range entries {
		refs = append(refs, Ref{e.Layer, e.Scope, e.Key, e.Version, e.Source})
	}
	return refs
}

func (m *Memory) access(call host.Call, op Op) Access {
	return Access{Time: m.now(), Task: call.Task, Run: call.Run, By: sourceOf(call), Op: op}
}

// recordShown comes before an agent sees anything, so that no read escapes the log.
func (m *Memory) recordShown(ctx context.Context, call host.Call, op Op, query, note string, shown []Entry) error {
	access := m.access(call, op)
	access.Query, access.Note, access.Entries = query, note, refsTo(shown...)
	return m.withinQuota(ctx, call, func(tx Tx) error {
		for _, entry := range shown {
			if err := tx.Use(entry.ID, access.Time); err != nil {
				return err
			}
		}
		return tx.Record(access)
	})
}
