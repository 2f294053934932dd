package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/telemetry"
)

// flushTime is how long a collector that is down can hold up an exit.
const flushTime = 5 * time.Second

// An observer sends events to the collector that the OTEL_* variables name, if any, and to a log.
type observer struct {
	*telemetry.Telemetry
	warn      func(error)
	shutdowns []func(context.Context) error
}

// newObserver takes a nil logger. The variables are often meant for another program
// too, so what is wrong with them is only a warning.
func newObserver(logger *slog.Logger, warn func(error)) (_ *observer, err error) {
	o := &observer{warn: func(err error) {
		if err != nil {
			warn(fmt.Errorf("telemetry: %w", err))
		}
	}}
	options := telemetry.Options{Logger: logger}
	traces, tracesErr := exports("TRACES")
	metrics, metricsErr := exports("METRICS")
	if o.warn(cmp.Or(tracesErr, metricsErr)); traces || metrics {
		otel.SetErrorHandler(otel.ErrorHandlerFunc(o.warn))
		o.warn(o.export(&options, traces, metrics))
	}
	o.Telemetry, err = telemetry.New(options)
	return o, err
}

func (o *observer) export(options *telemetry.Options, traces, metrics bool) error {
	ctx := context.Background()
	// Without an id of its own, one worker's counters would overwrite another's.
	process, err := resource.New(ctx, resource.WithTelemetrySDK(), resource.WithAttributes(
		semconv.ServiceName("airlock"), semconv.ServiceVersion(ownVersion().Version), semconv.ServiceInstanceID(rand.Text()),
	), resource.WithFromEnv())
	o.warn(err)
	if traces {
		exporter, err := otlptracehttp.New(ctx)
		if err != nil {
			return err
		}
		provider := tracerProvider(process, exporter)
		options.Traces, o.shutdowns = provider, append(o.shutdowns, provider.Shutdown)
	}
	if metrics {
		exporter, err := otlpmetrichttp.New(ctx)
		if err != nil {
			return err
		}
		provider := metric.NewMeterProvider(metric.WithResource(process), metric.WithReader(metric.NewPeriodicReader(exporter)))
		options.Metrics, o.shutdowns = provider, append(o.shutdowns, provider.Shutdown)
	}
	return nil
}

// exports says whether a signal has somewhere to go. Given no endpoint, or one that
// they cannot read, the exporters would send to an address of their own choice.
func exports(signal string) (bool, error) {
	name, endpoint := otlpVariable(signal, "ENDPOINT")
	exporters := strings.Split(strings.ToLower(strings.ReplaceAll(cmp.Or(otelVariable("OTEL_"+signal+"_EXPORTER"), "otlp"), " ", "")), ",")
	if endpoint == "" || strings.EqualFold(otelVariable("OTEL_SDK_DISABLED"), "true") || !slices.Contains(exporters, "otlp") {
		return false, nil
	}
	// The value may hold a password, so it is not repeated.
	if u, err := url.Parse(endpoint); err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return false, fmt.Errorf("%s is not an http:// or https:// address, so nothing is sent there", name)
	}
	if name, protocol := otlpVariable(signal, "PROTOCOL"); protocol != "" && !strings.HasPrefix(strings.ToLower(protocol), "http/") {
		return false, fmt.Errorf("%s is %.20q and Airlock speaks only OTLP over HTTP, so nothing is sent there", name, protocol)
	}
	return true, nil
}

// otlpVariable returns the signal's own variable if that is set, and else the common one.
func otlpVariable(signal, setting string) (name, value string) {
	if name = "OTEL_EXPORTER_OTLP_" + signal + "_" + setting; otelVariable(name) == "" {
		name = "OTEL_EXPORTER_OTLP_" + setting
	}
	return name, otelVariable(name)
}

func otelVariable(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// beside adds the observer to another receiver of events, which may be nil.
func (o *observer) beside(other func(runtime.Event)) func(runtime.Event) {
	return func(event runtime.Event) {
		if o.Event(event); other != nil {
			other(event)
		}
	}
}

// close sends what is left. A collector's fault is no fault of the command's.
func (o *observer) close() error {
	ctx, cancel := context.WithTimeout(context.Background(), flushTime)
	defer cancel()
	var flushes sync.WaitGroup
	errs := make([]error, len(o.shutdowns))
	for i, shutdown := range o.shutdowns {
		flushes.Go(func() { errs[i] = shutdown(ctx) })
	}
	flushes.Wait()
	o.warn(errors.Join(errs...))
	return nil
}

func tracerProvider(process *resource.Resource, exporter trace.SpanExporter) *trace.TracerProvider {
	return trace.NewTracerProvider(trace.WithResource(process), trace.WithIDGenerator(telemetry.IDs{}), trace.WithBatcher(exporter))
}
