package telemetry

import (
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/internal/guesttest"
	"github.com/airlock/airlock/runtime/journal"
)

var everything = runtime.RunOptions{Allow: []string{"*"}, Tenant: "acme", Task: "audit"}

func TestARunComesOutWithoutItsText(t *testing.T) {
	p := newProcess(t, withServers(t))
	p.level.Set(slog.LevelDebug)
	result := p.run(everything, chat(private), `{"op":"log","text":"`+private+`"}`, useTool("Find"), useTool(private+"1"), useTool(private+"2"),
		delegate(chat("refuse")), `{"op":"finish","result":{"status":"failed","conclusion":"`+private+`","failure":{"message":"`+private+`"}}}`)

	spans := p.spans.Ended()
	wantText(t, tree(spans), `
invoke_agent puppet 0 agent_failed
  chat talker
  execute_tool Find
  embeddings embedder
  execute_tool _OTHER not_found
  execute_tool _OTHER not_found
  invoke_agent puppet 0.1 model_error
    chat talker failed
`)
	for i, want := range []map[attribute.Key]string{
		{"gen_ai.operation.name": "invoke_agent", runKey: result.RunID, tenantKey: "acme", taskKey: "audit", statusKey: "failed", "airlock.tokens": "28"},
		{
			"gen_ai.operation.name": "chat", "gen_ai.provider.name": "openai", "gen_ai.request.model": "talker", "gen_ai.response.finish_reasons": `["stop"]`,
			"gen_ai.usage.input_tokens": "20", "gen_ai.usage.output_tokens": "5", "gen_ai.usage.cache_read.input_tokens": "8",
		},
		{"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "Find"},
		{"gen_ai.operation.name": "embeddings", "gen_ai.usage.input_tokens": "3", "gen_ai.usage.output_tokens": ""},
	} {
		for key, value := range want {
			if got := valueOf(spans[i], key); got != value {
				t.Errorf("%s of %s is %q, want %q", key, spans[i].Name(), got, value)
			}
		}
	}
	for _, span := range spans {
		if (span.Status().Code == codes.Error) != (valueOf(span, "error.type") != "") || span.EndTime().After(spans[0].EndTime()) {
			t.Errorf("%s has the status %v, and ends %v after its run", span.Name(), span.Status(), span.EndTime().Sub(spans[0].EndTime()))
		}
	}

	series := p.series()
	wantText(t, series, `
airlock.cost{operation.name=chat,provider.name=openai,request.model=talker} 0.25
airlock.cost{operation.name=embeddings,provider.name=openai,request.model=embedder} 0
airlock.instances{} 0
airlock.run.duration{airlock.status=failed} 1
airlock.runs{airlock.reason=agent_failed,airlock.status=failed} 1
airlock.tool.duration{error.type=not_found,tool.name=_OTHER} 2
airlock.tool.duration{tool.name=Find} 1
gen_ai.client.operation.duration{error.type=failed,operation.name=chat,provider.name=openai,request.model=talker} 1
gen_ai.client.operation.duration{operation.name=chat,provider.name=openai,request.model=talker} 1
gen_ai.client.operation.duration{operation.name=embeddings,provider.name=openai,request.model=embedder} 1
gen_ai.client.token.usage{operation.name=chat,provider.name=openai,request.model=talker,token.type=input} 20
gen_ai.client.token.usage{operation.name=chat,provider.name=openai,request.model=talker,token.type=output} 5
gen_ai.client.token.usage{operation.name=embeddings,provider.name=openai,request.model=embedder,token.type=input} 3
`)

	log := p.log.String()
	if !strings.Contains(log, `msg="tool called"`) || !regexp.MustCompile(`msg="agent finished" .*path=0.1 .*reason=model_error cause=".*no such model`).MatchString(log) {
		t.Errorf("the log is\n%s", log)
	}
	if all := fmt.Sprint(tracetest.SpanStubsFromReadOnlySpans(spans), series, log); strings.Contains(all, private) {
		t.Errorf("a text came out: %s", all)
	}
}

func TestTheLogHasTwoLinesForARun(t *testing.T) {
	p := newProcess(t, runtime.Options{})
	result := p.run(everything, delegate(chat("Hello?")))
	about := "run=" + result.RunID + " path=0 agent=puppet tenant=acme task=audit"
	wantText(t, regexp.MustCompile(`(time|took)=\S+ `).ReplaceAllString(p.log.String(), ""), fmt.Sprintf(`
level=INFO msg="run started" %s
level=INFO msg="run finished" %[1]s status=done tokens=%d cost_usd=0
`, about, result.Usage.TotalTokens))
}

func TestACallThatIsCutShortHasItsSpan(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var during time.Time
	var series string
	var p *process
	p = newProcess(t, runtime.Options{Tools: []host.Tool{tool(func(ctx context.Context, _ host.Call) error {
		during, series = time.Now(), p.series()
		cancel()
		return ctx.Err()
	})}})
	must(p.Run(ctx, p.puppet, guesttest.Script(useTool("Find")), everything))
	spans := p.spans.Ended()
	wantText(t, tree(spans), "\ninvoke_agent puppet 0 cancelled\n  execute_tool Find stopped\n")
	if call := spans[1]; call.StartTime().After(during) || call.EndTime().Before(during) || series != "airlock.instances{} 1\n" {
		t.Errorf("the call was under way at %v, its span is from %v to %v, and the metrics were %q", during, call.StartTime(), call.EndTime(), series)
	}
}

// byDepth starts each level of a tree in a process of its own.
type byDepth [3]*process

func (b *byDepth) Launch(ctx context.Context, spec runtime.Spec, ask func(context.Context, runtime.Report) ([]string, error)) (runtime.Report, error) {
	return b[strings.Count(spec.Path, ".")].Launch(ctx, spec, ask)
}

func TestProcessesBuildOneTraceAndSampleAlike(t *testing.T) {
	var cluster byDepth
	options := runtime.Options{Ledger: ledger.NewMemory(), Launcher: &cluster}
	for i := range cluster {
		cluster[i] = newProcess(t, options, trace.WithIDGenerator(IDs{}), trace.WithSampler(trace.ParentBased(trace.TraceIDRatioBased(0.5))))
	}
	const runs = 12
	sampled := 0
	for i := range runs {
		cluster[0].run(runtime.RunOptions{ID: fmt.Sprintf("%016x", i), Allow: []string{"*"}}, delegate(delegate(chat("Hello?"))), delegate())
		var spans []trace.ReadOnlySpan
		for _, p := range cluster {
			spans = append(spans, p.spans.Ended()...)
			p.spans.Reset()
		}
		if len(spans) > 0 {
			sampled++
			wantText(t, tree(spans), `
invoke_agent puppet 0
  invoke_agent puppet 0.1
    invoke_agent puppet 0.1.1
      chat offline-bm25
  invoke_agent puppet 0.2
`)
		}
	}
	if sampled == 0 || sampled == runs {
		t.Errorf("%d of %d runs were sampled", sampled, runs)
	}
}

func TestAResumeLinksToTheAttemptBefore(t *testing.T) {
	p := newProcess(t, runtime.Options{Journal: journal.NewMemory(1 << 30)}, trace.WithIDGenerator(IDs{}))
	asking := p.run(runtime.RunOptions{}, chat("Hello?"), `{"op":"ask","questions":["Go on?"]}`, chat("And now?"))
	must(p.Resume(t.Context(), asking.RunID, runtime.RunOptions{Answer: func(context.Context, abi.Result) ([]string, error) { return []string{"yes"}, nil }}))
	spans := p.spans.Ended()
	// The call that is played back is not counted again.
	wantText(t, tree(spans), "\n"+strings.Repeat("invoke_agent puppet 0\n  chat offline-bm25\n", 2))
	first, second := spans[0].SpanContext(), spans[2]
	if links := second.Links(); len(links) != 1 || links[0].SpanContext.SpanID() != first.SpanID() || links[0].SpanContext.TraceID() != first.TraceID() ||
		second.SpanContext().TraceID() == first.TraceID() || valueOf(second, attemptKey) != "1" || len(second.Events()) != 2 {
		t.Errorf("the first attempt is %v, and the second has the links %v and the events %v", first, links, second.Events())
	}
}

func TestNamesAreBoundedAndValid(t *testing.T) {
	p := newProcess(t, runtime.Options{})
	p.run(runtime.RunOptions{Tenant: "a\xff", Task: strings.Repeat("语", 1000)})
	for _, pair := range p.spans.Ended()[0].Attributes() {
		if value := pair.Value.AsString(); !utf8.ValidString(value) || len(value) > maxNameBytes+len("…") {
			t.Errorf("%s is %q", pair.Key, value)
		}
	}
}

func TestAnInstanceThatIsTakenOverHasOneSpan(t *testing.T) {
	for _, ends := range [][]int{{0, 1}, {1, 0}} {
		recorder := tracetest.NewSpanRecorder()
		s := newSpans(trace.NewTracerProvider(trace.WithSpanProcessor(recorder)), "")
		for i, takeover := range slices.Concat([]int{0, 1}, ends) {
			kind := []runtime.EventKind{runtime.Started, runtime.Finished}[i/2]
			s.add(runtime.Event{Kind: kind, Run: "run", Path: "0.1", Takeover: takeover, Result: &abi.Result{Status: []abi.Status{abi.Failed, abi.Done}[takeover]}})
		}
		if spans := recorder.Ended(); len(s.live) != 0 || len(spans) != 1 || valueOf(spans[0], statusKey) != "done" {
			t.Errorf("ending in the order %v keeps %d instances, and gives %d spans", ends, len(s.live), len(spans))
		}
	}
}
