package sqlite

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/internal/sample"
)

const (
	timedCalls    = 20
	bytesPerToken = 4
	messageBytes  = 50 * bytesPerToken
)

// talker sends one conversation again and again, two messages longer each time.
// Its calls after the first average the given context.
func talker(tokens int) []byte {
	data, body := []byte(`{"op":"chat","max_tokens":100,"messages":[`), &strings.Builder{}
	turns := tokens*bytesPerToken/(2*messageBytes) + timedCalls/2
	for turn := range turns {
		data = fmt.Appendf(data, `{"role":"assistant","content":%q},{"role":"user","content":%q}`, sample.Prose(uint64(2*turn), messageBytes), sample.Prose(uint64(2*turn+1), messageBytes))
		if turn >= turns-timedCalls-1 {
			patch := func(with string) {
				fmt.Fprintf(body, "i32.const %d i32.const %d 0x3b 0 0 ", len(data), binary.LittleEndian.Uint16([]byte(with))) // i32.store16
			}
			patch("]}")
			body.WriteString(sample.Sending(0, len(data)+2))
			patch(", ")
		}
		data = append(data, ", "...)
	}
	const finish = `{"op":"finish","result":{"conclusion":"ok"}}`
	return sample.TinyGuest(append(data, finish...), body.String()+sample.Sending(len(data), len(finish)))
}

// BenchmarkModelCall times from one call of an instant model to the next, so it
// leaves out the first, which stores the whole context.
func BenchmarkModelCall(b *testing.B) {
	for _, tokens := range []int{4_000, 100_000} {
		for _, kind := range []string{"none", "memory", "store"} {
			b.Run(fmt.Sprintf("tokens=%d/journal=%s", tokens, kind), func(b *testing.B) { benchmarkCalls(b, tokens, kind) })
		}
	}
}

func benchmarkCalls(b *testing.B, tokens int, kind string) {
	var calls int
	var began time.Time
	var elapsed time.Duration
	var stored int64
	options, memory, size := runtime.Options{}, journal.NewMemory(1<<30), func() int64 { return 0 }
	switch kind {
	case "memory":
		options.Journal = memory
	case "store":
		s := openAt(b, freshPath(b), store.Options{})
		options.Journal, size = s, func() int64 { return queryOne[int64](b, s, `SELECT journal FROM tenants`) }
	}
	options.Model = sample.ModelFunc(func(prompt host.Prompt) string {
		switch calls++; calls % (timedCalls + 1) {
		case 1:
			stored, began = stored-size(), time.Now()
		case 0:
			elapsed += time.Since(began)
			stored += size()
		}
		return string(sample.Prose(uint64(len(prompt.Messages)), messageBytes))
	})
	airlock, err := runtime.New(options)
	noError(b, err)
	defer airlock.Close()
	agent, err := airlock.Load(b.Context(), talker(tokens))
	noError(b, err)
	for b.Loop() {
		result, err := airlock.Run(b.Context(), agent, abi.Brief{Goal: "talk"}, runtime.RunOptions{Limits: abi.Limits{Window: 1 << 20}})
		if noError(b, err); result.Usage.ModelCalls != timedCalls+1 {
			b.Fatalf("got %+v", result)
		}
		memory.Forget(result.RunID)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(elapsed.Seconds()*1e3/float64(b.N*timedCalls), "ms/call")
	if kind == "store" {
		b.ReportMetric(float64(stored)/float64(b.N*timedCalls), "stored-B/call")
	}
}

func BenchmarkChildren(b *testing.B) {
	sample.BenchmarkChildren(b, openAt(b, freshPath(b), store.Options{}))
}
