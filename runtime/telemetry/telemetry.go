// Package telemetry turns a runtime's events into OpenTelemetry traces and metrics,
// by the GenAI conventions, and into a log. Give [Telemetry.Event] to the runtime
// as its Options.Events. docs/telemetry.md lists what comes out.
//
// It sends on no text of a brief, a prompt, a tool's arguments or a result.
package telemetry

import (
	"cmp"
	"fmt"
	"log/slog"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/airlock/airlock/host/offline"
	"github.com/airlock/airlock/internal/runes"
	"github.com/airlock/airlock/runtime"
)

const (
	scopeName = "github.com/airlock/airlock/runtime/telemetry"
	// ownProvider is the provider of agents, and of the offline model.
	ownProvider  = "airlock"
	maxNameBytes = 128
)

// Options say where events go. What is nil gets nothing: the global providers are never used.
type Options struct {
	// Traces needs [IDs] as its generator if a run can span processes.
	Traces  trace.TracerProvider
	Metrics metric.MeterProvider
	// Logger gets a line when a run starts and ends, and one for each other step at the debug level.
	Logger *slog.Logger
	// Provider is the models' gen_ai.provider.name. The default is "openai", after the API.
	Provider string
}

// Telemetry is safe for concurrent use. It keeps nothing of an instance that has finished.
type Telemetry struct {
	receivers []func(runtime.Event)
}

// New makes the instruments. The caller shuts the providers down, after the runtime.
func New(options Options) (*Telemetry, error) {
	t, models := &Telemetry{}, provider(cmp.Or(options.Provider, "openai"))
	if options.Traces != nil {
		t.receivers = append(t.receivers, newSpans(options.Traces, models).add)
	}
	if options.Metrics != nil {
		m, err := newMetrics(options.Metrics, models)
		if err != nil {
			return nil, fmt.Errorf("make the metrics: %w", err)
		}
		t.receivers = append(t.receivers, m.add)
	}
	if options.Logger != nil {
		t.receivers = append(t.receivers, log{options.Logger}.add)
	}
	return t, nil
}

// Event takes in one event of a runtime's.
func (t *Telemetry) Event(event runtime.Event) {
	for _, receive := range t.receivers {
		receive(event)
	}
}

type provider string

// describe returns what the spans and the metrics of a model call have in common. The
// operator names the models, so the values are few.
func (p provider) describe(call runtime.Event) (operation string, _ []attribute.KeyValue) {
	kind := semconv.GenAIOperationNameChat
	if call.Embedding {
		kind = semconv.GenAIOperationNameEmbeddings
	}
	if call.Text == offline.Name {
		p = ownProvider
	}
	return kind.Value.AsString(), []attribute.KeyValue{
		kind, semconv.GenAIProviderNameKey.String(string(p)), semconv.GenAIRequestModel(clean(call.Text)),
	}
}

// toolOf hides a name that a guest made up, which can be any text.
func toolOf(call runtime.Event) string {
	if call.KnownTool {
		return call.Text
	}
	return "_OTHER"
}

// faultOf returns the class of what went wrong in a call or an instance, or "".
func faultOf(event runtime.Event) string {
	switch {
	case event.Error != nil:
		return clean(string(event.Error.Code))
	case event.Result != nil && event.Result.Failure != nil:
		return string(event.Result.Failure.Reason)
	}
	return event.Fault
}

// clean bounds a name. One that is not UTF-8 would make an exporter drop its whole batch.
func clean(name string) string { return clip(name, maxNameBytes) }

func clip(text string, limit int) string {
	return strings.ToValidUTF8(runes.Clip(text, limit, "…"), "\uFFFD")
}
