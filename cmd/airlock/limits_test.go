package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/pflag"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/limittest"
	"github.com/airlock/airlock/runtime"
)

func parseLimits(args ...string) (limits abi.Limits, err error) {
	flags := pflag.NewFlagSet("run", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	registerLimits(flags, &limits)
	err = flags.Parse(args)
	return limits, err
}

func TestLimitsAsPeopleTypeThem(t *testing.T) {
	for arg, want := range map[string]abi.Limits{
		"--tokens=20,000": {Tokens: 20_000}, "--tokens=20_000": {Tokens: 20_000}, "--tokens=2e4": {Tokens: 20_000},
		"--tokens=1.1k": {Tokens: 1100}, "--tokens= 1.5M ": {Tokens: 1_500_000}, "--tokens=010": {Tokens: 10},
		"--cost=$0.50": {Cost: 0.5}, "--cost=0": {Cost: abi.None},
		"--memory=1.5 gb": {Memory: 1_500_000_000}, "--timeout=1m30s": {Timeout: 90 * time.Second},
	} {
		if got, err := parseLimits(arg); err != nil || got != want {
			t.Errorf("%s gave %+v, %v", arg, got, err)
		}
	}
	for arg, want := range map[string]string{
		"--tokens=1,5": "whole number", "--tokens=1.5": "whole number", "--tokens=20.000": "whole number", "--tokens=": "whole number",
		"--tokens=1e30": "whole number", "--tokens=NaN": "whole number", "--tokens=-1": "negative",
		"--cost=0,50": "US dollars", "--cost=inf": "US dollars", "--cost=-1": "negative",
		"--memory=lots": "such as 64MiB", "--memory=0.5": "such as 64MiB", "--timeout=30": "such as 30s", "--timeout=-1s": "negative",
	} {
		if _, err := parseLimits(arg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want an error with %q", arg, err, want)
		}
	}
}

// flagDefault reads a flag's default as its help shows it.
func flagDefault(t *testing.T, command, name string) int64 {
	t.Helper()
	found, _, err := newRootCommand().Find([]string{command})
	if err != nil || found.Flags().Lookup(name) == nil {
		t.Fatalf("airlock %s has no --%s (%v)", command, name, err)
	}
	text := found.Flags().Lookup(name).DefValue
	if span, err := time.ParseDuration(text); err == nil {
		return int64(span)
	}
	size, err := abi.ParseSize(strings.ReplaceAll(text, ",", ""))
	if err != nil {
		t.Fatal(err)
	}
	return int64(size)
}

func TestFlagsHaveTheDocumentedDefaults(t *testing.T) {
	limittest.Pin(t, "serve.runs", flagDefault(t, "serve", "max-runs"))
	limittest.Pin(t, "serve.streams", flagDefault(t, "serve", "max-streams"))
	limittest.Pin(t, "serve.patience", flagDefault(t, "serve", "patience"))
	limittest.Pin(t, "serve.grace", flagDefault(t, "serve", "grace"))
	limittest.Pin(t, "tenant.compile-time", flagDefault(t, "serve", "compile-timeout"))
	limittest.Pin(t, "tenant.compile-memory", flagDefault(t, "serve", "compile-memory"))
	limittest.Pin(t, "served.calls", flagDefault(t, "mcp", "max-calls"))
	limittest.Pin(t, "worker.slots", flagDefault(t, "worker", "slots"))
	limittest.Pin(t, "worker.runs", flagDefault(t, "worker", "runs"))
	limittest.Pin(t, "worker.grace", flagDefault(t, "worker", "grace"))
	limittest.Pin(t, "file.size", flagDefault(t, "replay", "max-file"))
	limittest.Pin(t, "replay.timeout", flagDefault(t, "replay", "timeout"))
	limittest.Pin(t, "replay.pool", filePool)
	limittest.Pin(t, "test.timeout", flagDefault(t, "test", "timeout"))
	limittest.Pin(t, "cli.doctor", flagDefault(t, "doctor", "timeout"))
}

func TestLimitsOfTheCommandLine(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	limittest.Edge(t, "cli.prices", func(n int) any {
		if err := os.WriteFile(path, []byte(limittest.Padded("#…", n)), 0o600); err != nil {
			return err
		}
		o := outfit{models: &modelFlags{prices: path}}
		return limittest.Outcome(o.readPrices())
	}, "read the prices", "larger than the limit of 1MiB")
	limittest.Edge(t, "cli.piped", func(n int) any {
		return limittest.Outcome((&memoryDesk{stdin: strings.NewReader(limittest.Text(n))}).readPiped())
	}, "more than 1048576 bytes")
	limittest.Edge(t, "cli.log", func(n int) any {
		file, err := os.Create(path)
		if err != nil {
			return err
		}
		line, _ := json.Marshal(runtime.Event{})
		log := eventLog{file: file, size: n - len(line)}
		log.write(runtime.Event{})
		return errors.Join(log.err, file.Close())
	}, "the log stops at 1GiB")

	wait := time.Duration(limittest.Figure(t, "telemetry.flush"))
	synctest.Test(t, func(t *testing.T) {
		var warning error
		silent := func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }
		o, start := observer{warn: func(err error) { warning = err }, shutdowns: []func(context.Context) error{silent}}, time.Now()
		if err := o.close(); err != nil || warning == nil || time.Since(start) != wait {
			t.Errorf("a silent collector gave %v and the warning %v, after %v", err, warning, time.Since(start))
		}
	})
}
