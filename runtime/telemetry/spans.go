package telemetry

import (
	"context"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/runtime"
)

const (
	attemptKey = attribute.Key("airlock.run.attempt")
	costKey    = attribute.Key("airlock.cost_usd")
	pathKey    = attribute.Key("airlock.path")
	reasonKey  = attribute.Key("airlock.reason")
	runKey     = attribute.Key("airlock.run.id")
	statusKey  = attribute.Key("airlock.status")
	taskKey    = attribute.Key("airlock.task")
	tenantKey  = attribute.Key("airlock.tenant")
)

type spans struct {
	tracer trace.Tracer
	models provider

	mu   sync.Mutex
	live map[instance]agentSpan
}

type agentSpan struct {
	trace.Span
	takeover int
}

func newSpans(traces trace.TracerProvider, models provider) *spans {
	return &spans{tracer: traces.Tracer(scopeName, trace.WithSchemaURL(semconv.SchemaURL)), models: models, live: map[instance]agentSpan{}}
}

func (s *spans) add(event runtime.Event) {
	i := instance{event.Run, event.Attempt, event.Path}
	if event.Kind == runtime.Started {
		s.begin(i, event)
		return
	}
	agent := s.find(i)
	if event.Kind == runtime.Finished {
		agent = s.take(i, event.Takeover)
	}
	if agent == nil {
		return
	}
	switch event.Kind {
	case runtime.ModelCalled:
		s.modelCall(agent, event)
	case runtime.ToolCalled:
		tool := toolOf(event)
		s.call(agent, event, "execute_tool "+tool, trace.SpanKindInternal, semconv.GenAIOperationNameExecuteTool, semconv.GenAIToolName(tool))
	case runtime.Asked, runtime.Answered, runtime.Interrupted:
		agent.AddEvent("airlock."+string(event.Kind), trace.WithTimestamp(event.Time))
	case runtime.Finished:
		// Under the conventions' own names, backends would count these tokens again at each level.
		usage := event.Result.Usage
		agent.SetAttributes(statusKey.String(string(event.Result.Status)), costKey.Float64(usage.CostUSD),
			attribute.Int64("airlock.tokens", usage.TotalTokens), attribute.Int64("airlock.fuel", usage.Fuel),
			attribute.Int64("airlock.peak_window", usage.PeakWindow), attribute.Int64("airlock.peak_memory", usage.PeakMemory))
		end(agent, event)
	default:
	}
}

func (s *spans) find(i instance) trace.Span {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.live[i].Span
}

// take returns nil for an instance whose replacement has started here, and has its span's id.
func (s *spans) take(i instance, takeover int) trace.Span {
	s.mu.Lock()
	defer s.mu.Unlock()
	agent := s.live[i]
	if agent.takeover != takeover {
		return nil
	}
	delete(s.live, i)
	return agent.Span
}

func (s *spans) begin(i instance, event runtime.Event) {
	name := clean(event.Agent)
	attributes := []attribute.KeyValue{
		semconv.GenAIOperationNameInvokeAgent, semconv.GenAIProviderNameKey.String(ownProvider), semconv.GenAIAgentName(name),
		runKey.String(i.run), attemptKey.Int(i.attempt), pathKey.String(i.path),
	}
	if event.Takeover > 0 {
		attributes = append(attributes, attribute.Int("airlock.takeover", event.Takeover))
	}
	if event.Tenant != "" {
		attributes = append(attributes, tenantKey.String(clean(event.Tenant)))
	}
	if event.Task != "" {
		attributes = append(attributes, taskKey.String(clean(event.Task)))
	}
	ctx, options := context.Background(), []trace.SpanStartOption{trace.WithTimestamp(event.Time), trace.WithAttributes(attributes...)}
	if i.path != lineage.Root {
		ctx = trace.ContextWithSpanContext(ctx, s.parentOf(i))
	} else if i.attempt > 0 {
		options = append(options, trace.WithLinks(trace.Link{SpanContext: instance{i.run, i.attempt - 1, lineage.Root}.remote()}))
	}
	_, span := s.tracer.Start(i.mark(ctx), "invoke_agent "+name, options...)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.live[i] = agentSpan{span, event.Takeover}
}

func (s *spans) parentOf(i instance) trace.SpanContext {
	if parent := s.find(i.parent()); parent != nil {
		return parent.SpanContext()
	}
	// Only the sampler knows what it made of the root in another process, so it is
	// asked again. A span that never ends is never exported.
	_, root := s.tracer.Start(i.root().mark(context.Background()), "invoke_agent")
	return i.parent().remote().WithTraceFlags(root.SpanContext().TraceFlags())
}

func (s *spans) modelCall(agent trace.Span, event runtime.Event) {
	operation, attributes := s.models.describe(event)
	if charge := event.Charge; charge.TotalTokens > 0 {
		attributes = append(attributes, semconv.GenAIUsageInputTokensKey.Int64(charge.PromptTokens), costKey.Float64(charge.CostUSD))
		if !event.Embedding {
			attributes = append(attributes,
				semconv.GenAIUsageOutputTokensKey.Int64(charge.CompletionTokens), semconv.GenAIUsageCacheReadInputTokensKey.Int64(charge.CachedTokens))
		}
	}
	if event.FinishReason != "" {
		attributes = append(attributes, semconv.GenAIResponseFinishReasons(clean(string(event.FinishReason))))
	}
	s.call(agent, event, operation+" "+clean(event.Text), trace.SpanKindClient, attributes...)
}

// call makes the whole span of a call that has ended.
func (s *spans) call(agent trace.Span, event runtime.Event, name string, kind trace.SpanKind, attributes ...attribute.KeyValue) {
	_, span := s.tracer.Start(trace.ContextWithSpan(context.Background(), agent), name,
		trace.WithSpanKind(kind), trace.WithTimestamp(event.Time.Add(-event.Took)), trace.WithAttributes(attributes...))
	end(span, event)
}

func end(span trace.Span, event runtime.Event) {
	if fault := faultOf(event); fault != "" {
		span.SetAttributes(semconv.ErrorTypeKey.String(fault))
		span.SetStatus(codes.Error, fault)
	}
	span.End(trace.WithTimestamp(event.Time))
}
