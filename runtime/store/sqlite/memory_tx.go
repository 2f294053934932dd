package sqlite

import (
	"database/sql"
	"errors"
	"strings"
	"time"

	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/runtime/store/internal/memrow"
	"github.com/airlock/airlock/runtime/store/internal/pack"
)

// A memoryTx implements [memory.Tx].
type memoryTx struct {
	*sql.Tx
	tenant string
	quota  int64
	// promised says that a writer will be told of a change, which must then outlast a power cut.
	promised bool
}

func (tx *memoryTx) run(query string, args ...any) error {
	_, err := tx.Exec(query, args...)
	return err
}

func (tx *memoryTx) claimPlace(p memory.Place) (id int64, err error) {
	if id, err = findPlace(tx.Tx, p); id == 0 && err == nil {
		err = tx.QueryRow(`INSERT INTO memory_places (tenant, task, run, layer, scope, owner) VALUES (?, ?, ?, ?, ?, ?) RETURNING id`,
			p.Tenant, p.Task, p.Run, p.Layer, p.Scope, p.Owner).Scan(&id)
	}
	return id, err
}

func (tx *memoryTx) Current(place memory.Place, key string) (memory.Entry, error) {
	id, err := findPlace(tx.Tx, place)
	if err != nil {
		return memory.Entry{}, err
	}
	return memrow.First(queryEntries(tx.Tx, `place = ? AND key = ? ORDER BY version DESC LIMIT 1`, id, key))
}

func (tx *memoryTx) Put(entry memory.Entry, terms []string, now time.Time) (id int64, err error) {
	tx.promised = true
	place, err := tx.claimPlace(entry.Place)
	if err != nil {
		return 0, err
	}
	body, err := pack.SealJSON(entry)
	if err != nil {
		return 0, err
	}
	if err := tx.retire(place, entry); err != nil {
		return 0, err
	}
	state, tokens := memrow.StateOf(entry), ""
	if state == memrow.Indexed {
		tokens = strings.Join(tokensOf(place, terms), " ")
	}
	err = tx.QueryRow(`INSERT INTO memory_entries (place, key, version, tenant, bytes, state, used, expires, body) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id`,
		place, entry.Key, entry.Version, tx.tenant, len(body)+len(tokens)+memrow.Overhead, state, now.UnixMilli(), memrow.Expiry(entry), body).Scan(&id)
	if err != nil || state != memrow.Indexed {
		return id, err
	}
	return id, tx.run(`INSERT INTO memory_terms (rowid, tokens) VALUES (?, ?)`, id, tokens)
}

// retire makes way for an entry. It looks first, since a statement with triggers is slow to compile.
func (tx *memoryTx) retire(place int64, next memory.Entry) error {
	var id, version int64
	err := tx.QueryRow(`SELECT id, version FROM memory_entries WHERE place = ? AND key = ? ORDER BY version DESC LIMIT 1`, place, next.Key).Scan(&id, &version)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return nil
	case err != nil:
		return err
	case version == next.Version:
		return tx.run(`DELETE FROM memory_entries WHERE id = ?`, id)
	}
	return tx.run(`UPDATE memory_entries SET state = 'updated' WHERE id = ?`, id)
}

func (tx *memoryTx) SetVector(id int64, vector memory.Vector) error {
	return tx.run(`UPDATE memory_entries SET model = ?, sketch = ?, vector = ? WHERE id = ? AND state = 'indexed'`,
		vector.Model, sketchOf(id, vector.Values), packVector(vector.Values), id)
}

func (tx *memoryTx) Use(id int64, now time.Time) error {
	return tx.run(`UPDATE memory_entries SET used = ?1 WHERE id = ?2 AND used < ?1`, now.UnixMilli(), id)
}

func (tx *memoryTx) Forget(place memory.Place, key string) error {
	tx.promised = true
	id, err := findPlace(tx.Tx, place)
	if err != nil {
		return err
	}
	return tx.run(`DELETE FROM memory_entries WHERE place = ?1 AND key = ?2; DELETE FROM memory_proposals WHERE place = ?1 AND key = ?2`, id, key)
}

func (tx *memoryTx) Proposal(id string) (memory.Proposal, error) {
	return memrow.First(queryBodies[memory.Proposal](tx.Tx, `SELECT body FROM memory_proposals WHERE tenant = ? AND name = ?`, tx.tenant, id))
}

func (tx *memoryTx) PutProposal(p memory.Proposal) error {
	tx.promised = true
	place, err := tx.claimPlace(p.Place)
	if err != nil {
		return err
	}
	body, err := pack.SealJSON(p)
	if err != nil {
		return err
	}
	// REPLACE would not fire the trigger that gives the bytes back.
	return tx.run(`DELETE FROM memory_proposals WHERE tenant = ?1 AND name = ?2;
		INSERT INTO memory_proposals (tenant, name, place, key, task, run, pending, bytes, body) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)`,
		tx.tenant, p.ID, place, p.Key, p.FromTask, p.Source.Run, p.Verdict == memory.Pending, len(body)+memrow.Overhead, body)
}

func (tx *memoryTx) Record(access memory.Access) error {
	body, err := pack.SealJSON(access)
	if err != nil {
		return err
	}
	return tx.run(`INSERT INTO memory_log (tenant, task, run, call, bytes, body) VALUES (?, ?, ?, ?, ?, ?)`,
		tx.tenant, access.Task, access.Run, access.Call, len(body)+memrow.Overhead, body)
}

func (tx *memoryTx) Recorded(run, call string) (memory.Access, error) {
	return memrow.First(queryBodies[memory.Access](tx.Tx, `SELECT body FROM memory_log WHERE tenant = ? AND run = ? AND call = ? LIMIT 1`, tx.tenant, run, call))
}

func (tx *memoryTx) Room() (room int64, err error) {
	err = tx.QueryRow(`SELECT ? - coalesce(sum(bytes), 0) FROM memory_usage WHERE tenant = ?`, tx.quota, tx.tenant).Scan(&room)
	return room, err
}

func (tx *memoryTx) Charge(run string, bytes int64) (int64, error) {
	err := tx.QueryRow(`INSERT INTO memory_shares VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET bytes = bytes + ?3 RETURNING bytes`, tx.tenant, run, bytes).Scan(&bytes)
	return memrow.Share(tx.quota) - bytes, err
}
