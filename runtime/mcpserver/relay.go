package mcpserver

import (
	"context"
	"sync"

	"github.com/airlock/airlock/runtime"
)

// A Relay takes a runtime's events and approvals to the client whose run they
// belong to. The zero value is ready to use.
type Relay struct{ runs sync.Map }

// Event is for [runtime.Options.Events]. It never waits for a client.
func (r *Relay) Event(event runtime.Event) {
	if found, ours := r.runs.Load(event.Run); ours {
		found.(*run).progress.note(event)
	}
}

// Approve is for [runtime.Options.Approve]. It refuses for a run that is no client's.
func (r *Relay) Approve(ctx context.Context, approval runtime.Approval) bool {
	found, ours := r.runs.Load(approval.Run)
	return ours && found.(*run).approve(ctx, approval)
}
