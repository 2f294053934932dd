package telemetry

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/runtime"
)

// metrics have no attribute that a guest or a tenant chooses.
type metrics struct {
	models                       provider
	tokens                       metric.Int64Histogram
	modelTime, toolTime, runTime metric.Float64Histogram
	cost                         metric.Float64Counter
	runs                         metric.Int64Counter
	instances                    metric.Int64UpDownCounter
}

func newMetrics(meters metric.MeterProvider, models provider) (*metrics, error) {
	meter, m := meters.Meter(scopeName, metric.WithSchemaURL(semconv.SchemaURL)), &metrics{models: models}
	seconds, about := metric.WithUnit("s"), metric.WithDescription
	var errs [7]error
	m.tokens, errs[0] = meter.Int64Histogram("gen_ai.client.token.usage", about("Number of input and output tokens used."), metric.WithUnit("{token}"), buckets(1, 4))
	m.modelTime, errs[1] = meter.Float64Histogram("gen_ai.client.operation.duration", about("GenAI operation duration."), seconds, buckets(0.01, 2))
	m.toolTime, errs[2] = meter.Float64Histogram("airlock.tool.duration", about("How long calls of tools took."), seconds, buckets(0.001, 3))
	m.runTime, errs[3] = meter.Float64Histogram("airlock.run.duration", about("How long runs were at work."), seconds, buckets(0.01, 3))
	m.cost, errs[4] = meter.Float64Counter("airlock.cost", about("What calls of models with a price have cost."), metric.WithUnit("{USD}"))
	m.runs, errs[5] = meter.Int64Counter("airlock.runs", about("Attempts at runs that have ended."), metric.WithUnit("{run}"))
	m.instances, errs[6] = meter.Int64UpDownCounter("airlock.instances", about("Agents that have started and not ended."), metric.WithUnit("{instance}"))
	return m, errors.Join(errs[:]...)
}

// buckets returns a geometric series, as the conventions advise for their own histograms.
func buckets(first, factor float64) metric.HistogramOption {
	bounds := make([]float64, 14)
	for i, scale := 0, 1.0; i < len(bounds); i, scale = i+1, scale*factor {
		bounds[i] = first * scale
	}
	return metric.WithExplicitBucketBoundaries(bounds...)
}

func (m *metrics) add(event runtime.Event) {
	ctx := context.Background()
	switch event.Kind {
	case runtime.Started:
		m.instances.Add(ctx, 1)
	case runtime.ModelCalled:
		m.modelCall(ctx, event)
	case runtime.ToolCalled:
		m.toolTime.Record(ctx, event.Took.Seconds(), metric.WithAttributes(semconv.GenAIToolName(toolOf(event))), fault(semconv.ErrorTypeKey, event))
	case runtime.Finished:
		if m.instances.Add(ctx, -1); event.Path == lineage.Root {
			status, reason := metric.WithAttributes(statusKey.String(string(event.Result.Status))), fault(reasonKey, event)
			m.runs.Add(ctx, 1, status, reason)
			m.runTime.Record(ctx, event.Took.Seconds(), status)
		}
	default:
	}
}

func (m *metrics) modelCall(ctx context.Context, event runtime.Event) {
	_, attributes := m.models.describe(event)
	model, charge := metric.WithAttributes(attributes...), event.Charge
	m.modelTime.Record(ctx, event.Took.Seconds(), model, fault(semconv.ErrorTypeKey, event))
	if charge.TotalTokens == 0 {
		return
	}
	m.cost.Add(ctx, charge.CostUSD, model)
	m.tokens.Record(ctx, charge.PromptTokens, model, metric.WithAttributes(semconv.GenAITokenTypeInput))
	if !event.Embedding {
		m.tokens.Record(ctx, charge.CompletionTokens, model, metric.WithAttributes(semconv.GenAITokenTypeOutput))
	}
}

func fault(key attribute.Key, event runtime.Event) metric.MeasurementOption {
	if class := faultOf(event); class != "" {
		return metric.WithAttributes(key.String(class))
	}
	return metric.WithAttributes()
}
