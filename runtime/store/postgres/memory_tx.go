package postgres

import (
	"context"
	"time"

	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/runtime/store/internal/memrow"
	"github.com/airlock/airlock/runtime/store/internal/pack"
)

// termOverhead stands for a term's share of the index.
const termOverhead = 4

// A memoryTx implements [memory.Tx]. A change that returns nothing waits for the
// next round trip, and its fault comes from that or from the commit.
type memoryTx struct {
	*tx
	ctx    context.Context
	tenant []byte
	quota  int64
}

func (t *memoryTx) claimPlace(p memory.Place) ([16]byte, error) {
	id := placeID(p)
	body, err := pack.SealJSON(p)
	t.queue(`INSERT INTO memory_places (id, tenant, task, run, layer, body) VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`,
		id, label(p.Tenant), label(p.Task), label(p.Run), string(p.Layer), body)
	return id, err
}

const newestVersion = `place = $1 AND key = $2 ORDER BY version DESC LIMIT 1`

func (t *memoryTx) Current(place memory.Place, key string) (memory.Entry, error) {
	return memrow.First(queryMemory(t.ctx, t.tx, memrow.ScanEntry, selectMemory+newestVersion, placeID(place), label(key)))
}

func (t *memoryTx) Put(entry memory.Entry, terms []string, now time.Time) (id int64, err error) {
	place, err := t.claimPlace(entry.Place)
	if err != nil {
		return 0, err
	}
	body, err := pack.SealJSON(entry)
	if err != nil {
		return 0, err
	}
	key, state, bytes := label(entry.Key), memrow.StateOf(entry), len(body)+memrow.Overhead
	if state != memrow.Indexed {
		terms = nil
	}
	for _, term := range terms {
		bytes += len(term) + termOverhead
	}
	const earlier = ` WHERE id = (SELECT id FROM memory_entries WHERE ` + newestVersion + `) AND version`
	t.queue(unindexing(`UPDATE memory_entries SET state = 'updated'`+earlier+` <> $3`), place, key, entry.Version)
	t.queue(unindexing(`DELETE FROM memory_entries`+earlier+` = $3`), place, key, entry.Version)
	err = t.row(t.ctx, `WITH added AS (INSERT INTO memory_entries (place, key, version, tenant, bytes, state, used, expires, terms, body)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) RETURNING id),
		indexed AS (INSERT INTO memory_terms SELECT DISTINCT $1::uuid, id, unnest($9::bytea[]) FROM added)
		SELECT id FROM added`,
		place, key, entry.Version, t.tenant, bytes, state, now.UnixMilli(), memrow.Expiry(entry), labels(terms), body).Scan(&id)
	return id, err
}

func (t *memoryTx) SetVector(id int64, vector memory.Vector) error {
	t.queue(`DELETE FROM memory_vectors WHERE entry = $1`, id)
	// With a plain =, the server may look for the id in a partial index, from end to end.
	t.queue(`WITH embedded AS (UPDATE memory_entries SET model = $2 WHERE id = $1 AND state IS NOT DISTINCT FROM 'indexed' RETURNING id, place, tenant)
		INSERT INTO memory_vectors (entry, place, tenant, model, bytes, sketch, vector) SELECT id, place, tenant, $2, $3, $4, $5 FROM embedded`,
		id, label(vector.Model), vectorBytes(vector), sketchOf(vector), vector.Values)
	return nil
}

func (t *memoryTx) Use(id int64, now time.Time) error {
	t.queue(`UPDATE memory_entries SET used = $1 WHERE id = $2 AND used < $1`, now.UnixMilli(), id)
	return nil
}

func (t *memoryTx) Forget(place memory.Place, key string) error {
	t.queue(unindexing(`DELETE FROM memory_entries WHERE place = $1 AND key = $2`), placeID(place), label(key))
	t.queue(`DELETE FROM memory_proposals WHERE place = $1 AND key = $2`, placeID(place), label(key))
	return nil
}

func (t *memoryTx) Proposal(id string) (memory.Proposal, error) {
	return memrow.First(queryMemory(t.ctx, t.tx, memrow.ScanBody[memory.Proposal],
		`SELECT body FROM memory_proposals WHERE tenant = $1 AND name = $2`, t.tenant, label(id)))
}

func (t *memoryTx) PutProposal(p memory.Proposal) error {
	place, err := t.claimPlace(p.Place)
	if err != nil {
		return err
	}
	body, err := pack.SealJSON(p)
	if err != nil {
		return err
	}
	t.queue(`DELETE FROM memory_proposals WHERE tenant = $1 AND name = $2`, t.tenant, label(p.ID))
	t.queue(`INSERT INTO memory_proposals (tenant, name, place, key, task, run, pending, bytes, body) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
		t.tenant, label(p.ID), place, label(p.Key), label(p.FromTask), label(p.Source.Run), p.Verdict == memory.Pending, len(body)+memrow.Overhead, body)
	return nil
}

func (t *memoryTx) Record(access memory.Access) error {
	body, err := pack.SealJSON(access)
	if err != nil {
		return err
	}
	t.queue(`INSERT INTO memory_log (tenant, task, run, call, bytes, body) VALUES ($1, $2, $3, $4, $5, $6)`,
		t.tenant, label(access.Task), label(access.Run), label(access.Call), len(body)+memrow.Overhead, body)
	return nil
}

func (t *memoryTx) Recorded(run, call string) (memory.Access, error) {
	return memrow.First(queryMemory(t.ctx, t.tx, memrow.ScanBody[memory.Access],
		`SELECT body FROM memory_log WHERE tenant = $1 AND run = $2 AND call = $3 LIMIT 1`, t.tenant, label(run), label(call)))
}

func (t *memoryTx) Room() (int64, error) {
	var used int64
	err := t.row(t.ctx, `SELECT coalesce(max(bytes), 0) FROM memory_usage WHERE tenant = $1`, t.tenant).Scan(&used)
	return t.quota - used, err
}

func (t *memoryTx) Charge(run string, bytes int64) (int64, error) {
	err := t.row(t.ctx, `INSERT INTO memory_shares AS s VALUES ($1, $2, $3)
		ON CONFLICT (tenant, run) DO UPDATE SET bytes = s.bytes + $3 RETURNING bytes`, t.tenant, label(run), bytes).Scan(&bytes)
	return memrow.Share(t.quota) - bytes, err
}
