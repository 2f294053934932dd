package tenant

import (
	"fmt"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/limittest"
	"github.com/airlock/airlock/runtime"
)

func TestLimits(t *testing.T) {
	// Markdown agents need no process to compile them.
	p := newSite(t).start(Options{Tenants: []Tenant{{}, {Name: "a"}}, Markdown: &Markdown{
		Module: func() []byte { return sender(finish("ok")) },
		Parse: func(_ string, file []byte) (abi.Agent, []string, error) {
			return abi.Agent{Manifest: abi.Manifest{Description: string(file)}}, nil, nil
		},
	}}, runtime.Options{})
	p.now = func() time.Time { return time.Unix(1e9, 0) }
	upload := func(tenant, name, file string) any {
		_, _, err := p.Upload(t.Context(), tenant, name, []byte(file))
		return err
	}
	limittest.Edge(t, "tenant.agents", func(n int) (outcome any) {
		for i := range n {
			outcome = upload("a", fmt.Sprint(i), "a")
		}
		return outcome
	}, "may keep 32 agents")
	const sample = 10_000
	listing, err := abi.Encode(p.upload("", "a", []byte(limittest.Text(sample))))
	must(t, err)
	limittest.Edge(t, "tenant.listing", func(n int) any { return upload("", "a", limittest.Text(n-len(listing)+sample)) }, "the limit is 64KiB")
	limittest.Edge(t, "tenant.line", func(n int) any { return p.refusal("", Request{Agent: "a", Task: limittest.Text(n)}) }, "at most 200 bytes")
	limittest.Edge(t, "tenant.line", func(n int) any {
		_, _, err := p.Tokens().New(t.Context(), "", limittest.Text(n))
		return err
	}, "at most 200 bytes")
	limittest.Edge(t, "tenant.runs", func(n int) any {
		for range n - 1 {
			defer p.admit("", Request{Agent: "a"}).Release()
		}
		return p.refusal("", Request{Agent: "a"})
	}, "16 runs")

	checker, err := newChecker(Compiler{}, runtime.Options{})
	must(t, err)
	limittest.Pin(t, "tenant.compile-time", checker.Timeout)
	limittest.Pin(t, "tenant.compile-memory", checker.Memory)
	limittest.Pin(t, "tenant.compiles", cap(checker.places))
	limittest.Pin(t, "tenant.loaded", defaultMaxLoaded)
	m, err := p.member("a")
	must(t, err)
	limittest.Pin(t, "tenant.budget", m.Budget.Tokens)
}
