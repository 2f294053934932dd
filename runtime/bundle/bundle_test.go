package bundle

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime/journal"
)

var module = []byte("\x00asm, as far as a journal cares")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func startOf(path string) journal.Start {
	return journal.Start{
		Run: "run", Path: path, Agent: "agent", Module: digestOf(module), Spec: json.RawMessage(`{"path":"<` + path + `>"}`),
		Time: time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC),
	}
}

func record(t *testing.T, j journal.Journal, start journal.Start, frames ...journal.Frame) journal.Writer {
	t.Helper()
	w := must(j.Begin(t.Context(), start, module))
	for seq, frame := range frames {
		err := j.Intend(t.Context(), w, seq, frame.Intent)
		if frame.Stake != nil {
			err = errors.Join(err, j.Stake(t.Context(), w, seq, *frame.Stake))
		}
		if frame.Outcome != nil {
			err = errors.Join(err, j.Conclude(t.Context(), w, seq, *frame.Outcome))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return w
}

func answered(request, reply string) journal.Frame {
	return journal.Frame{Intent: journal.Intent{Request: []byte(request)}, Outcome: &journal.Outcome{Reply: []byte(reply)}}
}

// sample is a run that died and was resumed, with every field of a frame in use.
func sample(t *testing.T) *journal.Memory {
	t.Helper()
	j := journal.NewMemory(1 << 20)
	full := journal.Frame{
		Intent: journal.Intent{Request: []byte("{\"op\":\"\xff\x00"), Fuel: 7, Active: time.Second}, Stake: &abi.Usage{TotalTokens: 90},
		Outcome: &journal.Outcome{
			Reply: []byte(" not \xc0 json "), Fuel: 3, Elapsed: time.Millisecond, Charge: abi.Usage{TotalTokens: 12, CostUSD: 0.1}, Reused: true,
			Echo: json.RawMessage(`{ "a": "<" }`), Sources: []host.Source{{Name: "a", Line: 2, Text: "b"}}, Denials: []abi.Denial{{Tool: "Bash"}},
		},
	}
	record(t, j, startOf("0"), full, journal.Frame{Stake: &abi.Usage{TotalTokens: 500}})
	native := startOf("0.1")
	native.Module = ""
	record(t, j, native)
	resumed := startOf("0")
	resumed.Attempt = 1
	w := record(t, j, resumed, full, journal.Frame{Intent: journal.Intent{Request: []byte("finish")}, Outcome: &journal.Outcome{}})
	ending := journal.Ending{Result: abi.Result{Status: abi.Done, Artifacts: []abi.Artifact{{Name: "a", Bytes: 1, Content: "x"}}}, Fuel: 9, Imposed: true}
	if err := j.End(t.Context(), w, ending); err != nil {
		t.Fatal(err)
	}
	return j
}

func export(t *testing.T, from journal.Reader) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := Write(t.Context(), &file, from, "run"); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func contentOf(t *testing.T, from journal.Reader) (all []any) {
	t.Helper()
	for _, record := range must(from.Records(t.Context(), "run")) {
		all = append(all, record)
		for frame, err := range from.Frames(t.Context(), record.Writer) {
			all = append(all, must(frame, err))
		}
	}
	return append(all, must(from.Module(t.Context(), digestOf(module))))
}

func TestABundleHoldsTheWholeRun(t *testing.T) {
	ctx, j := t.Context(), sample(t)
	read := must(Read(ctx, bytes.NewReader(export(t, j)), 0))
	if got, want := contentOf(t, read), contentOf(t, j); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	if _, writable := any(read).(journal.Journal); writable {
		t.Error("a bundle can be written to, and so resumed")
	}
	_, noRun := read.Records(ctx, "other")
	_, noModule := read.Module(ctx, digestOf(nil))
	var noRecord error
	for _, noRecord = range read.Frames(ctx, journal.Writer{}) { //nolint:revive // The last error is all that is wanted.
	}
	for _, err := range []error{noRun, noModule, noRecord, Write(ctx, io.Discard, j, "other")} {
		if !errors.Is(err, journal.ErrNotFound) {
			t.Errorf("got %v, want ErrNotFound", err)
		}
	}
}

func TestTheHostsPathsStayBehind(t *testing.T) {
	j, start := journal.NewMemory(1<<20), startOf("0")
	start.Spec = json.RawMessage(`{"note":{"dir":"/home/private"},"agent":{"id":"file:/home/private/a.md","entry":"e"},"brief":{"input":{"note":"<kept>"}}}`)
	record(t, j, start)
	records := must(must(Read(t.Context(), bytes.NewReader(export(t, j)), 0)).Records(t.Context(), "run"))
	if got := string(records[0].Start.Spec); got != `{"agent":{"entry":"e"},"brief":{"input":{"note":"<kept>"}}}` {
		t.Errorf("the spec is %s", got)
	}
}

func TestARunThatGoesOnIsExportedAsFarAsItHadCome(t *testing.T) {
	j := journal.NewMemory(1 << 20)
	w := record(t, j, startOf("0"), answered("a", "b"), journal.Frame{Stake: &abi.Usage{TotalTokens: 500}})
	// The module is read after the records, and before their frames.
	file := export(t, onModule{j, func() {
		must(0, errors.Join(j.Conclude(t.Context(), w, 1, journal.Outcome{Charge: abi.Usage{TotalTokens: 7}}), j.Intend(t.Context(), w, 2, journal.Intent{})))
	}})
	got := must(must(Read(t.Context(), bytes.NewReader(file), 0)).Records(t.Context(), "run"))[0]
	if got.Frames != 2 || got.Spent.TotalTokens != 7 {
		t.Errorf("got %d frames and %d tokens, want 2 and 7", got.Frames, got.Spent.TotalTokens)
	}
}

func TestSizeGrowsWithNewTextOnly(t *testing.T) {
	const turnBytes = 2000
	for _, turns := range []int{20, 200} {
		random := rand.New(rand.NewPCG(1, 2))
		var history strings.Builder
		var frames []journal.Frame
		for range turns {
			var text []byte
			for len(text) < turnBytes {
				text = fmt.Appendf(text, "%016x", random.Uint64())
			}
			history.WriteString(`{"role":"tool","content":"` + string(text) + `"},`)
			frames = append(frames, answered(`{"op":"tool"}`, string(text)), answered(`{"op":"chat","messages":[`+history.String()+`]}`, "{}"))
		}
		j := journal.NewMemory(1 << 30)
		record(t, j, startOf("0"), frames...)
		// Hex digits take half a byte each.
		file := export(t, j)
		if text := turns * turnBytes / 2; len(file) > text*5/4 {
			t.Errorf("%d turns with %d bytes of new text take %d", turns, text, len(file))
		}
		if !reflect.DeepEqual(contentOf(t, must(Read(t.Context(), bytes.NewReader(file), 0))), contentOf(t, j)) {
			t.Errorf("%d turns come back changed", turns)
		}
	}
}

func TestRequestsSurviveAnyEdit(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var writer, reader history
	var request []byte
	for step := range 500 {
		added := make([]byte, random.IntN(2000))
		for i := range added {
			added[i] = byte(random.IntN(1 + step%256))
		}
		at := random.IntN(len(request) + 1)
		request = slices.Concat(request[:at], added, request[min(at+random.IntN(1500), len(request)):])
		steps := writer.encode(request)
		if got := must(reader.decode(steps, 1<<20)); !bytes.Equal(got, request) {
			t.Fatalf("request %d comes back changed", step)
		}
		if len(steps) > len(added)+len(request)/4+8000 {
			t.Fatalf("request %d of %d bytes, %d of them new, takes %d", step, len(request), len(added), len(steps))
		}
	}
}

type onModule struct {
	journal.Reader
	do func()
}

func (r onModule) Module(ctx context.Context, digest string) ([]byte, error) {
	r.do()
	return r.Reader.Module(ctx, digest)
}
