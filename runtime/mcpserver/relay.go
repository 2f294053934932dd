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
	if found := r.find(event.Run); found != nil {
		found.progress.note(event)
	}
}

// Approve is for [runtime.Options.Approve]. It refuses for a run that is no client's.
func (r *Relay) Approve(ctx context.Context, approval runtime.Approval) bool {
	found := r.find(approval.Run)
	return found != nil && found.approve(ctx, approval)
}

func (r *Relay) find(id string) *run {
	if found, ours := r.runs.Load(id); ours && !found.(*run).unproven.Load() {
		return found.(*run)
	}
	return nil
}
