package telemetry

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/openai"
	"github.com/airlock/airlock/host/openai/openaitest"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/internal/guesttest"
)

// private is in every text that must not come out.
const private = "confidential"

var sharedCache string

func TestMain(m *testing.M) {
	var err error
	if sharedCache, err = os.MkdirTemp("", "airlock-test-"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(sharedCache) }()
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A process is a runtime with the puppet, and with providers of its own.
type process struct {
	*runtime.Runtime
	t      *testing.T
	puppet abi.Agent
	spans  *tracetest.SpanRecorder
	reader *metric.ManualReader
	log    bytes.Buffer
	level  slog.LevelVar
}

func newProcess(t *testing.T, options runtime.Options, tracing ...trace.TracerProviderOption) *process {
	p := &process{t: t, spans: tracetest.NewSpanRecorder(), reader: metric.NewManualReader()}
	options.CacheDir, options.Events = sharedCache, must(New(Options{
		Traces:  trace.NewTracerProvider(append(tracing, trace.WithSpanProcessor(p.spans))...),
		Metrics: metric.NewMeterProvider(metric.WithReader(p.reader)),
		Logger:  slog.New(slog.NewTextHandler(&p.log, &slog.HandlerOptions{Level: &p.level})),
	})).Event
	p.Runtime = must(runtime.New(options))
	t.Cleanup(p.Close)
	p.puppet = must(p.Load(t.Context(), guesttest.Puppet(t)))
	p.puppet.Manifest.Name = "puppet"
	if err := p.Register("puppet", p.puppet); err != nil {
		t.Fatal(err)
	}
	return p
}

func (p *process) run(options runtime.RunOptions, steps ...any) abi.Result {
	return must(p.Run(p.t.Context(), p.puppet, guesttest.Script(steps...), options))
}

// withServers gives a model that refuses the prompt "refuse", an embedder, and a tool that uses it.
func withServers(t *testing.T) runtime.Options {
	chats := openaitest.NewServer(t, func(request openaitest.Request) openaitest.Response {
		if request.Messages[0].Content == "refuse" {
			return openaitest.Response{Status: http.StatusBadRequest, Content: "no such model"}
		}
		return openaitest.Response{Content: private, Usage: &host.TokenUsage{Prompt: 20, Completion: 5, Cached: 8}}
	})
	embeddings := openaitest.NewEmbeddings(t, func(string) ([]float32, int64) { return []float32{1}, 3 })
	return runtime.Options{
		Model:    must(openai.New(openai.Options{Model: "talker", BaseURL: chats.URL})),
		Embedder: must(openai.NewEmbedder(openai.Options{Model: "embedder", BaseURL: embeddings})),
		Prices:   ledger.Prices{"talker": {Input: 1e4, Output: 1e4}},
		Tools: []host.Tool{tool(func(_ context.Context, call host.Call) error {
			_, err := call.Embed(private)
			return err
		})},
	}
}

type tool func(context.Context, host.Call) error

func (tool) Spec() host.ToolSpec { return host.ToolSpec{ToolDef: abi.ToolDef{Name: "Find"}} }

func (t tool) Call(ctx context.Context, call host.Call) (output host.Output, _ error) {
	output.Text = private
	return output, t(ctx, call)
}

func chat(text string) abi.Request {
	return abi.Request{Op: abi.OpChat, Chat: abi.Chat{Messages: []abi.Message{{Role: abi.RoleUser, Content: text}}}}
}

func useTool(name string) string {
	return fmt.Sprintf(`{"op":"tool","name":%q,"args":{"text":%q}}`, name, private)
}

func delegate(steps ...any) abi.Request {
	return abi.Request{Op: abi.OpDelegate, Tasks: []abi.Task{{Agent: "puppet", Brief: guesttest.Script(steps...), Allow: []string{"*"}}}}
}

func valueOf(span trace.ReadOnlySpan, key attribute.Key) string {
	set := attribute.NewSet(span.Attributes()...)
	if value, has := set.Value(key); has {
		return value.String()
	}
	return ""
}

// tree draws the spans that hang from a root of their own trace, in the order that they began.
func tree(spans []trace.ReadOnlySpan) string {
	slices.SortStableFunc(spans, func(a, b trace.ReadOnlySpan) int { return a.StartTime().Compare(b.StartTime()) })
	var drawn strings.Builder
	var draw func(parent trace.ReadOnlySpan, indent string)
	draw = func(parent trace.ReadOnlySpan, indent string) {
		fmt.Fprintln(&drawn, indent+strings.Join(strings.Fields(parent.Name()+" "+valueOf(parent, pathKey)+" "+valueOf(parent, "error.type")), " "))
		for _, span := range spans {
			if span.Parent().WithRemote(false).Equal(parent.SpanContext()) {
				draw(span, indent+"  ")
			}
		}
	}
	for _, span := range spans {
		if !span.Parent().IsValid() {
			draw(span, "")
		}
	}
	return drawn.String()
}

// series has each sum's value, and each histogram's sum or, for times, its count.
func (p *process) series() string {
	var collected metricdata.ResourceMetrics
	if err := p.reader.Collect(p.t.Context(), &collected); err != nil {
		p.t.Fatal(err)
	}
	lines := map[string]bool{}
	for _, m := range collected.ScopeMetrics[0].Metrics {
		add := func(set attribute.Set, value float64) {
			lines[fmt.Sprintf("%s{%s} %.4g\n", m.Name, strings.ReplaceAll(set.Encoded(attribute.DefaultEncoder()), "gen_ai.", ""), value)] = true
		}
		switch data := m.Data.(type) {
		case metricdata.Sum[int64]:
			for _, point := range data.DataPoints {
				add(point.Attributes, float64(point.Value))
			}
		case metricdata.Sum[float64]:
			for _, point := range data.DataPoints {
				add(point.Attributes, point.Value)
			}
		case metricdata.Histogram[int64]:
			for _, point := range data.DataPoints {
				add(point.Attributes, float64(point.Sum))
			}
		case metricdata.Histogram[float64]:
			for _, point := range data.DataPoints {
				add(point.Attributes, float64(point.Count))
			}
		}
	}
	return strings.Join(slices.Sorted(maps.Keys(lines)), "")
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if got != strings.TrimPrefix(want, "\n") {
		t.Errorf("got\n%swant%s", got, want)
	}
}
