package conformance

import (
	"slices"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/build"
	"github.com/airlock/airlock/runtime"
)

// BenchmarkLanguages times the agent of 'airlock new' from its brief to its
// result, with one call of the offline model. Each run is followed by one of the
// Go agent, so that a busy machine slows both sides of the ratio.
func BenchmarkLanguages(b *testing.B) {
	airlock, err := runtime.New(runtime.Options{})
	check(b, err)
	defer airlock.Close()
	load := func(b *testing.B, language string) (_ abi.Agent, size int, took time.Duration) {
		module, err := build.Folder(b.Context(), project(b, language))
		check(b, err)
		start := time.Now()
		agent, err := airlock.Load(b.Context(), module)
		check(b, err)
		return agent, len(module), time.Since(start)
	}
	run := func(b *testing.B, agent abi.Agent) time.Duration {
		start := time.Now()
		result, err := airlock.Run(b.Context(), agent, abi.Brief{Goal: "When does the ferry leave?"}, runtime.RunOptions{})
		if err != nil || result.Conclusion != "The ferry leaves at nine." {
			b.Fatalf("got %+v, %v", result, err)
		}
		return time.Since(start)
	}
	peer, peerSize, peerLoad := load(b, "go")
	run(b, peer) // The first run waits for the tokenizer.
	for _, g := range guests {
		b.Run(g.language, func(b *testing.B) {
			agent, size, loading := peer, peerSize, peerLoad
			if g.language != "go" {
				agent, size, loading = load(b, g.language)
			}
			var own, peers []time.Duration
			for b.Loop() {
				own, peers = append(own, run(b, agent)), append(peers, run(b, peer))
			}
			b.ReportMetric(median(own), "ns/op")
			b.ReportMetric(median(own)/median(peers), "time/go")
			b.ReportMetric(float64(size)/1024, "KiB")
			b.ReportMetric(float64(size)/float64(peerSize), "size/go")
			b.ReportMetric(loading.Seconds()*1000, "load-ms")
		})
	}
}

func median(times []time.Duration) float64 {
	slices.Sort(times)
	return float64(times[len(times)/2])
}
