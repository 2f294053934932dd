package feed

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/sqlite"
)

func open(t *testing.T, path string) (*Feed, store.Store) {
	kept, err := sqlite.Open(path, store.Options{})
	if err != nil {
		t.Fatal(err)
	}
	f := New(kept, nil)
	t.Cleanup(func() { _, _ = f.Close(), kept.Close() })
	return f, kept
}

func TestReadersGetEveryEventInOrder(t *testing.T) {
	const count = buffered + 100
	path := filepath.Join(t.TempDir(), "store.db")
	own, _ := open(t, path)
	other, _ := open(t, path)
	var readers sync.WaitGroup
	published := make(chan struct{})
	for _, f := range []*Feed{own, other} {
		readers.Go(func() {
			next := int64(3)
			for entry, err := range f.Follow(t.Context(), "a", 2) {
				// A reader that stands still must not stop the publisher.
				if <-published; err != nil || entry.Number != next || entry.Event.Text != strconv.FormatInt(next, 10) {
					t.Errorf("got %+v, %v, want the event %d", entry, err, next)
					return
				}
				if next++; next > count {
					return
				}
			}
		})
	}
	for i := range count {
		own.Publish(runtime.Event{Run: "a", Text: strconv.Itoa(i + 1)})
		own.Publish(runtime.Event{Run: "b"})
	}
	close(published)
	readers.Wait()

	if err := own.Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
	seen := 0
	for _, err := range other.FollowUntil(t.Context(), "b", 0, published) {
		if seen++; err != nil {
			t.Fatal(err)
		}
	}
	if seen != count {
		t.Errorf("a flush left %d of %d events", seen, count)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for entry, err := range own.Follow(ended, "a", 0) {
		t.Errorf("after its context, a reader got %+v, %v", entry, err)
	}
}

func TestALossIsReported(t *testing.T) {
	f, kept := open(t, filepath.Join(t.TempDir(), "store.db"))
	_ = kept.Close()
	f.Publish(runtime.Event{Run: "a"})
	if err := f.Flush(t.Context()); err == nil || !strings.Contains(err.Error(), "1 events were lost") {
		t.Errorf("got %v", err)
	}
	if err := f.Close(); err != nil {
		t.Errorf("the loss is reported twice: %v", err)
	}
	if f.Publish(runtime.Event{Run: "a"}); f.Flush(t.Context()) == nil {
		t.Error("a closed feed was flushed")
	}
}

func TestEventsAreTrimmedAndSaySo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func() string {
		return strings.Repeat([]string{"a", "é", "\x01", "😀"}[random.IntN(4)], []int{0, 10, 3000, 20_000}[random.IntN(4)])
	}
	for range 100 {
		event := runtime.Event{
			Kind: runtime.Finished, Run: "a", Agent: text(), Text: text(), Detail: text(), Error: &abi.Error{Message: text()},
			Brief: &abi.Brief{Goal: text(), Facts: []string{text()}},
			Result: &abi.Result{
				Status: abi.Failed, Conclusion: text(), Questions: []string{text(), text()}, Failure: &abi.Failure{Reason: abi.Trapped, Message: text()},
				Usage: abi.Usage{TotalTokens: 7},
			},
		}
		whole, _ := abi.Encode(event)
		data := encode(event)
		var kept runtime.Event
		if after, _ := abi.Encode(event); string(after) != string(whole) {
			t.Fatal("the event itself was changed")
		}
		if err := json.Unmarshal(data, &kept); err != nil || len(data) > MaxEvent || strings.ContainsRune(string(data), utf8.RuneError) || strings.Contains(string(data), `\ufffd`) ||
			kept.Result.Failure.Reason != abi.Trapped || kept.Result.Usage.TotalTokens != 7 {
			t.Fatalf("got %d bytes, %v: %.300s", len(data), err, data)
		}
		if kept.Text != event.Text && !strings.HasSuffix(kept.Text, " more bytes]") || kept.Brief.Facts == nil && !strings.HasSuffix(kept.Brief.Goal, "left out]") {
			t.Fatalf("a cut is silent: %.300s", data)
		}
	}
	small := runtime.Event{Brief: &abi.Brief{Input: json.RawMessage("{")}, Result: &abi.Result{}}
	saved := runtime.Event{Result: &abi.Result{Artifacts: []abi.Artifact{{Name: "a", Bytes: 4, Content: "bulk"}}}}
	if !json.Valid(encode(small)) || strings.Contains(string(encode(saved)), "bulk") || saved.Result.Artifacts[0].Content == "" {
		t.Errorf("got %s and %s", encode(small), encode(saved))
	}
}
