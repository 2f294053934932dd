//go:build unix

package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/airlock/airlock/host/openai/openaitest"
	"github.com/airlock/airlock/internal/postgrestest"
	"github.com/airlock/airlock/internal/temporaltest"
)

// A pasture is a fleet for the herd, on servers that wait for the disk.
type pasture struct {
	*fleet
	module string
}

func newPasture(b *testing.B, modelTakes time.Duration) pasture {
	database := postgrestest.NewServer(b, "fsync = on", "full_page_writes = on")
	p := pasture{newFleet(b, temporaltest.NewServer(b).Address, database.URL(b), b.TempDir(), "10s"), herdModule(b)}
	p.useModel(func(openaitest.Request) { time.Sleep(modelTakes) })
	return p
}

// graze times a run from its root's start to its end, as the journal has them.
func (p pasture) graze(children, parallel int, flags ...string) time.Duration {
	result := p.outcome(p.start(append([]string{
		"run", p.module, "--json", "--allow", "Agent", "--input", fmt.Sprintf(`{"children":%d,"calls":1}`, children), "--parallel", fmt.Sprint(parallel),
	}, flags...)...))
	if result.Conclusion != fmt.Sprintf("map[done:%d]", children) {
		p.t.Fatalf("got %+v", result)
	}
	var tree struct{ Agents []struct{ Seconds float64 } }
	show := p.start("show", result.RunID, "--json")
	p.check(cmp.Or(show.Wait(), json.Unmarshal(show.stdout.Bytes(), &tree)))
	return time.Duration(tree.Agents[0].Seconds * float64(time.Second))
}

// BenchmarkClusterThroughput has 96 children, a model that takes a second, and four slots to a worker.
func BenchmarkClusterThroughput(b *testing.B) {
	const children, slots = 96, 4
	p := newPasture(b, time.Second)
	rate := func(more int) float64 {
		p.hire(more, slots)
		// Each worker loads the module and its tokenizer.
		p.graze(6*slots, children, "--temporal", p.temporal)
		var took time.Duration
		for range b.N {
			took += p.graze(children, children, "--temporal", p.temporal)
		}
		return float64(b.N*children) / took.Seconds()
	}
	one, three := rate(1), rate(2)
	b.ReportMetric(one, "children/s-on-1")
	b.ReportMetric(three, "children/s-on-3")
	b.ReportMetric(three/one, "x")
}

// BenchmarkClusterChild has a model that answers at once. One child at a time gives the time that each
// adds, and many at once the rate at which this machine can do it.
func BenchmarkClusterChild(b *testing.B) {
	const children = 200
	p := newPasture(b, 0)
	p.hire(1, 64)
	for _, place := range []struct {
		name, store string
		flags       []string
	}{
		{"SQLite", b.TempDir() + "/store.db", p.model}, {"PostgreSQL", p.url, p.model}, {"cluster", p.url, []string{"--temporal", p.temporal}},
	} {
		p.url = place.store
		// A run of one child takes out what does not grow with their number.
		p.graze(1, 1, place.flags...)
		base := p.graze(1, 1, place.flags...)
		for _, parallel := range []int{1, 32} {
			var took time.Duration
			for range b.N {
				took += p.graze(children+1, parallel, place.flags...) - base
			}
			b.ReportMetric(took.Seconds()*1000/float64(b.N*children), fmt.Sprintf("ms/child-%s-by-%d", place.name, parallel))
		}
	}
}
