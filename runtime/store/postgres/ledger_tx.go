package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/airlock/airlock/internal/ledgerstore"
)

// ledgerTx implements [ledgerstore.Tx]. Its locks are advisory, since an id may have no row, or
// get a new one. The seeds of their hashes keep them apart: 0 is a claim, 1 an id and 2 a tree.
type ledgerTx struct {
	ctx context.Context
	*tx
}

func (t ledgerTx) Hold(id string) {
	t.queue(`SELECT pg_advisory_xact_lock(hashtextextended($1, 1))`, id)
}

func (t ledgerTx) Lock(id string, key ledgerstore.Key) (path []ledgerstore.Account, entry []byte, err error) {
	for {
		var locked string
		t.queue(`SELECT root, pg_advisory_xact_lock(hashtextextended(root, 2)) FROM ledger_accounts WHERE id = $1`, id).QueryRow(scanIfAny(&locked, nil))
		t.queuePath(id, &path)
		t.queueEntry(id, key, &entry)
		// The account may have been opened between the first statement and the second.
		if err := t.flush(t.ctx); err != nil || len(path) == 0 || path[0].Path[0] == locked {
			return path, entry, err
		}
	}
}

func (t ledgerTx) queuePath(id string, path *[]ledgerstore.Account) {
	t.queue(`SELECT path, keeping, rank, state FROM ledger_accounts
		WHERE id = ANY ((SELECT path FROM ledger_accounts WHERE id = $1)::text[]) ORDER BY cardinality(path)`, id).Query(func(rows pgx.Rows) (err error) {
		*path, err = pgx.CollectRows(rows, pgx.RowToStructByPos[ledgerstore.Account])
		return err
	})
}

func (t ledgerTx) queueEntry(id string, key ledgerstore.Key, entry *[]byte) {
	*entry = nil
	t.queue(`SELECT state FROM ledger_entries WHERE account = $1 AND is_count = $2 AND id = $3`, id, key.IsCount, key.ID).QueryRow(scanIfAny(entry))
}

func scanIfAny(into ...any) func(pgx.Row) error {
	return func(row pgx.Row) error {
		if err := row.Scan(into...); !errors.Is(err, pgx.ErrNoRows) {
			return err
		}
		return nil
	}
}

func (t ledgerTx) Children(id string) (ids []string, err error) {
	err = t.row(t.ctx, `SELECT array_agg(id) FROM ledger_accounts WHERE parent = $1`, id).Scan(&ids)
	return ids, err
}

func (t ledgerTx) Keeper(under []string, resource int, rank int64) (id string, err error) {
	t.queue(`SELECT id FROM ledger_accounts WHERE root = $1 AND keeping <> 0 AND rank < $2 AND keeping & $3 <> 0 AND $4 = ANY (path)
		ORDER BY rank DESC LIMIT 1`, under[0], rank, 1<<resource, under[len(under)-1]).QueryRow(scanIfAny(&id))
	err = t.flush(t.ctx)
	return id, err
}

func (t ledgerTx) Put(a ledgerstore.Account) {
	t.queue(`INSERT INTO ledger_accounts (id, path, keeping, rank, state) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (id) DO UPDATE SET keeping = $3, rank = $4, state = excluded.state`, a.Path[len(a.Path)-1], a.Path, a.Keeping, a.Rank, a.State)
}

func (t ledgerTx) Delete(id string) {
	t.queue(`WITH entries AS (DELETE FROM ledger_entries WHERE account = $1) DELETE FROM ledger_accounts WHERE id = $1`, id)
}

func (t ledgerTx) Entry(id string, key ledgerstore.Key) (entry []byte, err error) {
	t.queueEntry(id, key, &entry)
	err = t.flush(t.ctx)
	return entry, err
}

func (t ledgerTx) Unsettled(id string) (entries [][]byte, err error) {
	err = t.row(t.ctx, `SELECT array_agg(state) FROM ledger_entries WHERE account = $1 AND NOT is_count AND unsettled`, id).Scan(&entries)
	return entries, err
}

func (t ledgerTx) PutEntry(id string, key ledgerstore.Key, entry []byte, unsettled bool) {
	t.queue(`INSERT INTO ledger_entries VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (account, is_count, id) DO UPDATE SET unsettled = $4, state = excluded.state`, id, key.IsCount, key.ID, unsettled, entry)
}

func (t ledgerTx) DeleteReservations(id string) {
	t.queue(`DELETE FROM ledger_entries WHERE account = $1 AND NOT is_count`, id)
}

func (t ledgerTx) Announce(id string) { t.announce(accountTopic + id) }
