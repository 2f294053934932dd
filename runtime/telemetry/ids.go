package telemetry

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"

	"go.opentelemetry.io/otel/trace"

	"github.com/airlock/airlock/internal/lineage"
)

// IDs is an id generator for the SDK's WithIDGenerator. It derives the ids of an
// agent's span from its run, attempt and path, so that processes which share a run
// build one trace without a word to each other. Other spans get random ids.
type IDs struct{}

type instanceKey struct{}

// NewIDs returns the ids of a span that has no parent.
func (ids IDs) NewIDs(ctx context.Context) (id trace.TraceID, _ trace.SpanID) {
	if i, isAgent := ctx.Value(instanceKey{}).(instance); isAgent {
		return i.traceID(), i.spanID()
	}
	_, _ = rand.Read(id[:])
	return id, ids.NewSpanID(ctx, id)
}

// NewSpanID returns the id of a span that has a parent.
func (IDs) NewSpanID(ctx context.Context, _ trace.TraceID) (id trace.SpanID) {
	if i, isAgent := ctx.Value(instanceKey{}).(instance); isAgent {
		return i.spanID()
	}
	_, _ = rand.Read(id[:])
	return id
}

// An instance names one agent in one attempt at a run.
type instance struct {
	run     string
	attempt int
	path    string
}

func (i instance) root() instance { return instance{i.run, i.attempt, lineage.Root} }

func (i instance) parent() instance {
	return instance{i.run, i.attempt, lineage.Parent(i.path)}
}

func (i instance) digest() []byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "airlock/%s/%d/%s", i.run, i.attempt, i.path))
	return sum[:]
}

func (i instance) traceID() trace.TraceID { return trace.TraceID(i.root().digest()[:16]) }

func (i instance) spanID() trace.SpanID { return trace.SpanID(i.digest()[16:24]) }

// remote is the span that another process, or an earlier one, has for the instance.
func (i instance) remote() trace.SpanContext {
	return trace.NewSpanContext(trace.SpanContextConfig{TraceID: i.traceID(), SpanID: i.spanID(), Remote: true})
}

// mark tells [IDs] whose span is about to start.
func (i instance) mark(ctx context.Context) context.Context {
	return context.WithValue(ctx, instanceKey{}, i)
}
