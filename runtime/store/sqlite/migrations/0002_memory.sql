-- Times are in Unix milliseconds, and each body is JSON behind a checksum.

-- What each tenant has used of its quota. Triggers keep it.
CREATE TABLE memory_usage (
    tenant TEXT PRIMARY KEY,
    bytes  INTEGER NOT NULL
) WITHOUT ROWID;

-- What each run has added to that.
CREATE TABLE memory_shares (
    tenant TEXT NOT NULL,
    run    TEXT NOT NULL,
    bytes  INTEGER NOT NULL,
    PRIMARY KEY (tenant, run)
) WITHOUT ROWID;

CREATE TABLE memory_places (
    id     INTEGER PRIMARY KEY AUTOINCREMENT,
    tenant TEXT NOT NULL,
    task   TEXT NOT NULL,
    run    TEXT NOT NULL,
    layer  TEXT NOT NULL,
    scope  TEXT NOT NULL,
    owner  TEXT NOT NULL,
    UNIQUE (tenant, task, run, layer, scope, owner)
);

-- A row for each version.
CREATE TABLE memory_entries (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    place    INTEGER NOT NULL,
    key      TEXT NOT NULL,
    version  INTEGER NOT NULL,
    tenant   TEXT NOT NULL,
    bytes    INTEGER NOT NULL,         -- all but the vector
    state    TEXT NOT NULL,            -- indexed, archived, updated or deprecated
    used     INTEGER NOT NULL,
    expires  INTEGER,
    model    TEXT NOT NULL DEFAULT '',
    sketch   BLOB,                     -- the id, then the sign of each of the vector's values
    body     BLOB NOT NULL,
    vector   BLOB NOT NULL DEFAULT x'',
    UNIQUE (place, key, version)
);
CREATE INDEX memory_by_use ON memory_entries (place, used) WHERE state = 'indexed';
CREATE INDEX memory_by_expiry ON memory_entries (place, expires) WHERE state = 'indexed' AND expires IS NOT NULL;
CREATE INDEX memory_by_model ON memory_entries (place, model, sketch) WHERE state = 'indexed';

-- Each token is a place's id and a term, so a search never reads another place's postings.
CREATE VIRTUAL TABLE memory_terms USING fts5 (
    tokens, content = '', contentless_delete = 1, detail = none, tokenize = "ascii tokenchars '_'"
);

CREATE TABLE memory_proposals (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    tenant  TEXT NOT NULL,
    name    TEXT NOT NULL,
    place   INTEGER NOT NULL,
    key     TEXT NOT NULL,
    task    TEXT NOT NULL,
    run     TEXT NOT NULL,
    pending INTEGER NOT NULL,
    bytes   INTEGER NOT NULL,
    body    BLOB NOT NULL,
    UNIQUE (tenant, name)
);
CREATE INDEX memory_proposals_by_run ON memory_proposals (tenant, run);

CREATE TABLE memory_log (
    id     INTEGER PRIMARY KEY AUTOINCREMENT,
    tenant TEXT NOT NULL,
    task   TEXT NOT NULL,
    run    TEXT NOT NULL,
    call   TEXT NOT NULL,
    bytes  INTEGER NOT NULL,
    body   BLOB NOT NULL
);
CREATE INDEX memory_log_by_run ON memory_log (tenant, run, call);
CREATE INDEX memory_log_by_task ON memory_log (tenant, task);

CREATE TRIGGER memory_entry_added AFTER INSERT ON memory_entries BEGIN
    INSERT INTO memory_usage VALUES (new.tenant, new.bytes) ON CONFLICT DO UPDATE SET bytes = bytes + new.bytes;
END;
CREATE TRIGGER memory_vector_changed AFTER UPDATE OF vector ON memory_entries BEGIN
    UPDATE memory_usage SET bytes = bytes + length(new.vector) - length(old.vector) WHERE tenant = new.tenant;
END;
CREATE TRIGGER memory_entry_unindexed AFTER UPDATE OF state ON memory_entries WHEN old.state = 'indexed' BEGIN
    DELETE FROM memory_terms WHERE rowid = old.id;
    UPDATE memory_entries SET model = '', sketch = NULL, vector = x'' WHERE id = old.id;
END;
CREATE TRIGGER memory_entry_deleted AFTER DELETE ON memory_entries BEGIN
    DELETE FROM memory_terms WHERE rowid = old.id AND old.state = 'indexed';
    UPDATE memory_usage SET bytes = bytes - old.bytes - length(old.vector) WHERE tenant = old.tenant;
END;
CREATE TRIGGER memory_place_deleted AFTER DELETE ON memory_places BEGIN
    DELETE FROM memory_entries WHERE place = old.id;
END;

CREATE TRIGGER memory_proposal_added AFTER INSERT ON memory_proposals BEGIN
    INSERT INTO memory_usage VALUES (new.tenant, new.bytes) ON CONFLICT DO UPDATE SET bytes = bytes + new.bytes;
END;
CREATE TRIGGER memory_proposal_deleted AFTER DELETE ON memory_proposals BEGIN
    UPDATE memory_usage SET bytes = bytes - old.bytes WHERE tenant = old.tenant;
END;

CREATE TRIGGER memory_access_added AFTER INSERT ON memory_log BEGIN
    INSERT INTO memory_usage VALUES (new.tenant, new.bytes) ON CONFLICT DO UPDATE SET bytes = bytes + new.bytes;
END;
CREATE TRIGGER memory_access_deleted AFTER DELETE ON memory_log BEGIN
    UPDATE memory_usage SET bytes = bytes - old.bytes WHERE tenant = old.tenant;
END;

-- A run takes its short-term entries, its log and its decided proposals with it.
CREATE TRIGGER memory_run_pruned AFTER DELETE ON runs BEGIN
    DELETE FROM memory_places WHERE tenant = old.tenant AND task = old.task AND run = old.name;
    DELETE FROM memory_log WHERE tenant = old.tenant AND run = old.name;
    DELETE FROM memory_proposals WHERE tenant = old.tenant AND run = old.name AND NOT pending;
    DELETE FROM memory_shares WHERE tenant = old.tenant AND run = old.name;
END;
