package sqlite

import "database/sql"

const chargeTenant = `INSERT INTO tenants VALUES (?1, ?2, ?3)
	ON CONFLICT DO UPDATE SET journal = journal + ?2, artifacts = artifacts + ?3 RETURNING journal, artifacts`

// statements are those that run for every record or entry, compiled once.
type statements struct {
	format, mark, undo, keep                                  *sql.Stmt
	findRun, addRecord, lastRecord, addEntry, advance, charge *sql.Stmt
	chargeRun, spend, addEvent, addItem, takeItem             *sql.Stmt
	// item is the readers'. A server looks up a dozen items for each run.
	item *sql.Stmt
}

func (s *statements) prepare(db, readers *sql.DB) (err error) {
	for statement, query := range map[**sql.Stmt]string{
		&s.format:    `PRAGMA user_version`,
		&s.mark:      `SAVEPOINT change`,
		&s.undo:      `ROLLBACK TO change`,
		&s.keep:      `RELEASE change`,
		&s.findRun:   `SELECT id, tenant, owner, attempts FROM runs WHERE name = ?`,
		&s.addRecord: `INSERT INTO records (run, path, module, progress) VALUES (?, ?, ?, x'') RETURNING id`,
		&s.lastRecord: `SELECT records.id, run, tenant, progress FROM runs JOIN records ON run = runs.id
			WHERE name = ? AND path = ? ORDER BY records.id DESC LIMIT 1`,
		&s.addEntry:  `INSERT INTO entries VALUES (?, ?, ?)`,
		&s.advance:   `UPDATE records SET progress = ?, journal = journal + ?, artifacts = artifacts + ? WHERE id = ?`,
		&s.charge:    chargeTenant,
		&s.chargeRun: `UPDATE runs SET journal = journal + ?, artifacts = artifacts + ? WHERE id = ? RETURNING journal, artifacts`,
		&s.spend:     `INSERT INTO spending VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET tokens = tokens + ?3`,
		&s.addEvent:  `INSERT INTO events VALUES (?1, (SELECT ifnull(max(number), 0) + 1 FROM events WHERE run = ?1), ?2, ?3) RETURNING number`,
		&s.addItem:   `INSERT INTO items VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
		&s.takeItem:  `DELETE FROM items WHERE ` + itemNamed + ` RETURNING version, module`,
	} {
		if *statement, err = db.Prepare(query); err != nil {
			return err
		}
	}
	s.item, err = readers.Prepare(`SELECT value, version, run, module FROM items WHERE ` + itemNamed)
	return err
}
