package sqlite

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
)

// A conversation writes what an agent's loop does: each turn counts its history,
// sends it, and calls a tool whose reply then joins it.
type conversation struct {
	journal  journal.Journal
	w        journal.Writer
	seq      int
	messages []byte
	// requests holds a checksum of each, as all of them would fill the memory.
	requests []uint32
	fresh    int
}

func (c *conversation) frame(t testing.TB, request []byte, outcome journal.Outcome) {
	noError(t, c.journal.Intend(t.Context(), c.w, c.seq, journal.Intent{Request: request}), c.journal.Conclude(t.Context(), c.w, c.seq, outcome))
	c.seq, c.requests = c.seq+1, append(c.requests, crc32.ChecksumIEEE(request))
}

func (c *conversation) request(op abi.Op) []byte {
	return fmt.Appendf(nil, `{"op":%q,"messages":[%s],"max_tokens":%d,"tools":[{"name":"Read","description":%q}]}`, op, c.messages, 9000-c.seq, prose(0, 1500))
}

func (c *conversation) turn(t testing.TB, size int) {
	thought, read := prose(uint64(c.seq+1), size/10), prose(uint64(c.seq+2), size-size/10)
	c.frame(t, c.request(abi.OpCount), journal.Outcome{Reply: []byte(`{"ok":{"tokens":1}}`)})
	c.frame(t, c.request(abi.OpChat), journal.Outcome{Reply: fmt.Appendf(nil, `{"ok":{"message":{"content":%q}}}`, thought)})
	c.frame(t, []byte(`{"op":"tool","name":"Read"}`), journal.Outcome{
		Reply: fmt.Appendf(nil, `{"ok":{"text":%q}}`, read), Sources: []host.Source{{Name: "a.md", Text: string(read)}},
	})
	c.messages = fmt.Appendf(c.messages, `{"role":"assistant","content":%q},{"role":"tool","content":%q},`, thought, read)
	c.fresh += size
}

func converse(t testing.TB, j journal.Journal, start journal.Start, turns, size int) *conversation {
	c := &conversation{journal: j, w: beginRecord(t, j, start)}
	for range turns {
		c.turn(t, size)
	}
	return c
}

func bytesOf(t testing.TB, s *Store, run string) int64 {
	summary, err := s.Run(t.Context(), run)
	noError(t, err)
	return summary.Bytes
}

func TestStorageGrowsWithNewTextAlone(t *testing.T) {
	skipUnderRace(t)
	grow := func(turns int) (stored, onDisk int64) {
		s := openAt(t, freshPath(t), store.Options{})
		noError(t, s.emptyLog())
		empty, c := sizeOf(s.path), converse(t, s, rootOf("run"), turns, 400)
		var read []uint32
		for frame, err := range s.Frames(t.Context(), c.w) {
			noError(t, err)
			read = append(read, crc32.ChecksumIEEE(frame.Intent.Request))
		}
		if !slices.Equal(read, c.requests) {
			t.Error("the requests have changed")
		}
		noError(t, s.emptyLog())
		return bytesOf(t, s, "run"), sizeOf(s.path) - empty
	}
	short, shortFile := grow(50)
	long, longFile := grow(500)
	t.Logf("50 turns: %d bytes, %d on disk; 500 turns: %d and %d", short, shortFile, long, longFile)
	// Ten times the turns send about 90 times the bytes.
	if long > 13*short || longFile > 13*shortFile {
		t.Errorf("ten times the turns took %.1f times the bytes", float64(long)/float64(short))
	}
}

func TestLargeRepliesAreStoredOnceAndCompressed(t *testing.T) {
	s := openAt(t, freshPath(t), store.Options{})
	c := converse(t, s, rootOf("run"), 10, 40_000)
	if stored := bytesOf(t, s, "run"); stored > int64(c.fresh)*6/10 {
		t.Errorf("%d bytes of new text took %d", c.fresh, stored)
	}
}

func TestForksAndResumedRunsShareTheHistory(t *testing.T) {
	path := freshPath(t)
	s := openAt(t, path, store.Options{})
	c := converse(t, s, rootOf("run"), 10, 20_000)
	alone, spec := bytesOf(t, s, "run"), json.RawMessage(fmt.Sprintf(`{"fork":[%s{}]}`, c.messages))
	for i := range 10 {
		beginRecord(t, s, journal.Start{Run: "run", Path: fmt.Sprint("0.", i+1), Spec: spec})
	}
	forked := bytesOf(t, s, "run")
	noError(t, s.Close())

	s = openAt(t, path, store.Options{})
	converse(t, s, rootOf("run"), 10, 20_000)
	if resumed := bytesOf(t, s, "run"); forked-alone > alone/10 || resumed-forked > alone/5 {
		t.Errorf("the run took %d bytes, %d with ten forks, and %d once resumed", alone, forked, resumed)
	}
	if records, err := s.Records(t.Context(), "run"); err != nil || !bytes.Equal(records[10].Start.Spec, spec) {
		t.Errorf("a fork's spec has changed: %v", err)
	}
}

func TestATenantLearnsNothingFromWhatAnotherStored(t *testing.T) {
	s := openAt(t, freshPath(t), store.Options{})
	for _, name := range []string{"a", "b"} {
		converse(t, s, journal.Start{Run: name, Path: rootPath, Tenant: name}, 3, 20_000)
	}
	if first, second := bytesOf(t, s, "a"), bytesOf(t, s, "b"); second < first*99/100 {
		t.Errorf("the same text took %d bytes, and then only %d", first, second)
	}
}
