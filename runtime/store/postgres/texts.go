package postgres

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store/internal/pack"
)

// What is known of a run's text is kept for a while after its last write here, as more of
// its children may come. It is kept for longer while a record is open, but that may never
// end. To forget it costs only reading.
const (
	keepIdleText = 30 * time.Second
	keepOpenText = time.Hour
)

// A runText is what this process knows of one run's text. Text is shared within a run
// and no further, so none crosses tenants, and a run can be deleted alone.
type runText struct {
	// id is the run's, or 0 before it has begun.
	id    int64
	index pack.Index

	// The lock of runTexts guards the rest. seen has the last entry of each path that is
	// in the index, and numbers has those of the open records by their epochs.
	seen    map[string]int64
	numbers map[int64]int64
	expiry  *time.Timer
}

type runTexts struct {
	mu    sync.Mutex
	byRun map[string]*runText
}

// of returns the text of a run, which is empty if none is known.
func (r *runTexts) of(run string, id int64) *runText {
	r.mu.Lock()
	defer r.mu.Unlock()
	if text := r.byRun[run]; text != nil && text.id == id {
		return text
	}
	text := &runText{id: id, seen: map[string]int64{}, numbers: map[int64]int64{}}
	text.expiry = time.AfterFunc(keepIdleText, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.byRun[run] == text {
			delete(r.byRun, run)
		}
	})
	if r.byRun == nil {
		r.byRun = map[string]*runText{}
	}
	r.byRun[run] = text
	return text
}

// find returns nil for a writer that is not known here.
func (r *runTexts) find(w journal.Writer) (text *runText, number int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if text = r.byRun[w.Run]; text == nil || text.numbers[w.Epoch] == 0 {
		return nil, 0
	}
	return text, text.numbers[w.Epoch]
}

// wrote notes a step of an open record, once it is committed.
func (r *runTexts) wrote(text *runText, w journal.Writer, number int64, entry *pack.Pack) {
	if entry != nil {
		text.index.Add(entry)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if text.numbers[w.Epoch] = number; entry != nil {
		text.seen[w.Path] = max(text.seen[w.Path], entry.ID)
	}
	text.expiry.Reset(keepOpenText)
}

// closed notes that a writer will add no more.
func (r *runTexts) closed(w journal.Writer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	text := r.byRun[w.Run]
	if text == nil {
		return
	}
	switch delete(text.numbers, w.Epoch); {
	case len(text.numbers) > 0:
	case w.Path == lineage.Root:
		text.expiry.Stop()
		delete(r.byRun, w.Run)
	default:
		text.expiry.Reset(keepIdleText)
	}
}

// catchUp reads what other processes wrote that a record at path is likely to repeat:
// its earlier records, and those of its ancestors, which a fork starts from.
func (s *Store) catchUp(ctx context.Context, text *runText, path string) error {
	var paths [][]byte
	var after []int64
	s.texts.mu.Lock()
	for end := len(path); end > 0; end = strings.LastIndexByte(path[:end], '.') {
		paths, after = append(paths, []byte(path[:end])), append(after, text.seen[path[:end]])
	}
	s.texts.mu.Unlock()
	read := map[raw]int64{}
	err := s.lookUp(ctx, func(ctx context.Context, t *tx) error {
		return t.each(ctx, func(rows pgx.Rows) error {
			var path raw
			var id int64
			var data []byte
			if err := rows.Scan(&path, &id, &data); err != nil {
				return err
			}
			read[path] = max(read[path], id)
			return text.index.Restore(id, data)
		}, `SELECT path, id, pack FROM unnest($2::bytea[], $3::bigint[]) AS line (path, after),
			LATERAL (SELECT number FROM records WHERE run = $1 AND path = line.path OFFSET 0) AS earlier,
			LATERAL (SELECT id, pack FROM entries WHERE run = $1 AND id > greatest(after, (number::bigint << 32) - 1) AND id < (number + 1::bigint) << 32 OFFSET 0) AS unseen`, text.id, paths, after)
	})
	if err != nil {
		return s.diagnose(err)
	}
	s.texts.mu.Lock()
	defer s.texts.mu.Unlock()
	for path, id := range read {
		text.seen[string(path)] = max(text.seen[string(path)], id)
	}
	return nil
}
