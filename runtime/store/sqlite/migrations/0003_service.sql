-- What each run holds of its tenant's quotas.
ALTER TABLE runs ADD COLUMN journal INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN artifacts INTEGER NOT NULL DEFAULT 0;
UPDATE runs SET (journal, artifacts) = (SELECT ifnull(sum(journal), 0), ifnull(sum(artifacts), 0) FROM records WHERE run = runs.id);

CREATE TABLE items (
    kind    TEXT NOT NULL,
    tenant  TEXT NOT NULL,
    key     TEXT NOT NULL,
    version INTEGER NOT NULL,
    run     TEXT NOT NULL,            -- a name, as the run need not have begun
    module  TEXT NOT NULL,
    written INTEGER NOT NULL,
    value   BLOB,
    PRIMARY KEY (kind, tenant, key)
);
CREATE INDEX items_by_run ON items (run) WHERE run != '';
CREATE INDEX items_by_module ON items (module, tenant) WHERE module != '';
CREATE INDEX records_by_module ON records (module);
CREATE INDEX runs_by_tenant ON runs (tenant);

CREATE TABLE events (
    run     TEXT NOT NULL,
    number  INTEGER NOT NULL,
    written INTEGER NOT NULL,
    data    BLOB,
    PRIMARY KEY (run, number)
);
CREATE INDEX first_events ON events (written, run) WHERE number = 1;

-- The tokens that each tenant was charged in each hour since 1970.
CREATE TABLE spending (
    tenant TEXT NOT NULL,
    hour   INTEGER NOT NULL,
    tokens INTEGER NOT NULL,
    PRIMARY KEY (tenant, hour)
) WITHOUT ROWID;

-- Earlier runs count in the hour in which they last began or ended.
INSERT INTO spending
SELECT tenant, touched / 3600000, sum(ifnull(bill ->> '$.settled.total_tokens', 0) + ifnull(bill ->> '$.stake.total_tokens', 0))
FROM (SELECT tenant, touched, CAST(substr(progress, 1, length(progress) - 4) AS TEXT) AS bill FROM runs JOIN records ON run = runs.id)
WHERE json_valid(bill) GROUP BY 1, 2;
