-- A checksum of the tables' definitions, which each migration renews.
CREATE TABLE layout (checksum INTEGER NOT NULL);
INSERT INTO layout VALUES (0);

-- What each tenant has used of its quotas, in bytes.
CREATE TABLE tenants (
    name      TEXT PRIMARY KEY,
    journal   INTEGER NOT NULL DEFAULT 0,
    artifacts INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;

-- Times are in Unix milliseconds.
CREATE TABLE runs (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    name     TEXT NOT NULL UNIQUE,
    tenant   TEXT NOT NULL,
    task     TEXT NOT NULL,
    agent    TEXT NOT NULL,
    goal     TEXT NOT NULL,
    began    INTEGER NOT NULL,
    touched  INTEGER NOT NULL,        -- when the root last began or ended
    attempts INTEGER NOT NULL,
    owner    TEXT,                    -- the lock file of the store that runs it; NULL once the root has ended
    status   TEXT NOT NULL DEFAULT '',
    reason   TEXT NOT NULL DEFAULT ''
);
CREATE INDEX runs_by_task ON runs (tenant, task);

-- A record's id is its writer's epoch, so it is never used again.
CREATE TABLE records (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    run       INTEGER NOT NULL,
    path      TEXT NOT NULL,
    module    TEXT NOT NULL,
    progress  BLOB NOT NULL,          -- frames, bill and whether it has ended, as JSON behind a checksum
    journal   INTEGER NOT NULL DEFAULT 0,
    artifacts INTEGER NOT NULL DEFAULT 0,
    handoff   INTEGER                 -- when a root ended with a hand-off sheet
);
CREATE INDEX records_by_path ON records (run, path);

-- An id is a record's id times 2^32, plus a slot: 0 for the start, 1 for the
-- ending, then two to a frame, for its intent and its outcome.
CREATE TABLE entries (
    id    INTEGER PRIMARY KEY,
    stake BLOB NOT NULL,              -- that of the frame that was open, as JSON behind a checksum
    pack  BLOB NOT NULL
);

CREATE TABLE modules (
    digest TEXT PRIMARY KEY,
    code   BLOB NOT NULL
);

-- A module is kept once, and counts against the quota of each tenant that ran it.
CREATE TABLE module_uses (
    digest TEXT NOT NULL,
    tenant TEXT NOT NULL,
    bytes  INTEGER NOT NULL,
    PRIMARY KEY (digest, tenant)
) WITHOUT ROWID;
