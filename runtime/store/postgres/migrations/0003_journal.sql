-- Names are bytea, as text can hold neither NUL nor what is not UTF-8.

-- Each open store renews a lease, which shows that the runs it began are alive.
CREATE TABLE leases (
    id      bigint PRIMARY KEY,
    renewed timestamptz NOT NULL
);

-- Since when stores have been able to renew. A crash or a failover empties the table.
CREATE UNLOGGED TABLE lease_uptime (
    server_start timestamptz PRIMARY KEY,
    since        timestamptz NOT NULL
);

-- The time for which the server was away does not count against a lease.
CREATE FUNCTION lease_lasts(renewed timestamptz) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT greatest(renewed, coalesce((SELECT since FROM lease_uptime WHERE server_start = pg_postmaster_start_time()), now()))
        > now() - interval '30s'
$$;

-- Times are in Unix milliseconds.
CREATE TABLE runs (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name         bytea NOT NULL UNIQUE,
    tenant       bytea NOT NULL,
    task         bytea NOT NULL,
    agent        bytea NOT NULL,
    goal         bytea NOT NULL,
    began        bigint NOT NULL,
    touched      bigint NOT NULL,             -- when the root last began or ended
    records      integer NOT NULL DEFAULT 1,
    attempts     integer NOT NULL DEFAULT 0,
    status       bytea,                       -- NULL until the root has ended
    reason       bytea NOT NULL DEFAULT '',
    lease        bigint NOT NULL DEFAULT 0,   -- what the root last began under: a lease, or a claim
    claim_name   text NOT NULL DEFAULT '',
    claim_number integer NOT NULL DEFAULT 0
) WITH (fillfactor = 90);
CREATE INDEX runs_by_tenant ON runs (tenant, id);
CREATE INDEX runs_by_task ON runs (task, tenant, id);

CREATE FUNCTION is_running(run runs) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT run.status IS NULL AND (run.claim_number <> 0 OR EXISTS (SELECT FROM leases WHERE id = run.lease AND lease_lasts(renewed)))
$$;

CREATE SEQUENCE epochs;

CREATE TABLE records (
    epoch      bigint PRIMARY KEY,
    run        bigint NOT NULL,
    number     integer NOT NULL,              -- counts the run's records from 1
    path       bytea NOT NULL,
    tenant     bytea NOT NULL,
    module     bytea NOT NULL,
    progress   bytea NOT NULL DEFAULT '',     -- frames, bill and whether it has ended, as JSON behind a checksum
    superseded boolean NOT NULL DEFAULT false,
    handoff    bigint                         -- when a root ended with a hand-off sheet
) WITH (fillfactor = 80);
CREATE INDEX records_by_path ON records (run, path);
CREATE INDEX records_by_module ON records (module, tenant);

-- An id is a record's number times 2^32, plus a slot: 0 for the start, 1 for the
-- ending, then two to a frame, for its intent and its outcome.
CREATE TABLE entries (
    run   bigint,
    id    bigint,
    stake bytea NOT NULL,                     -- that of the frame that was open, as JSON behind a checksum
    pack  bytea NOT NULL,
    PRIMARY KEY (run, id)
);

CREATE TABLE modules (
    digest bytea PRIMARY KEY,
    code   bytea NOT NULL
);

-- Both are compressed already.
ALTER TABLE entries ALTER pack SET STORAGE EXTERNAL;
ALTER TABLE modules ALTER code SET STORAGE EXTERNAL;

-- A module is kept once, and counts against the quota of each tenant that has it.
CREATE TABLE module_uses (
    digest bytea,
    tenant bytea,
    bytes  bigint NOT NULL,
    PRIMARY KEY (digest, tenant)
);

-- Those who add a use of a module share this advisory lock. One who drops any takes it alone.
CREATE FUNCTION module_lock(digest bytea) RETURNS bigint LANGUAGE sql IMMUTABLE
    AS $$ SELECT hashtextextended(encode(digest, 'hex'), 1) $$;

-- A sum in the next two tables is spread over rows. A write adds to one that no other has
-- locked, or makes a new one, so it never waits. The rows are as many as wrote at once.

-- The bytes that a run holds, or under run 0 its whole tenant.
CREATE TABLE holdings (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant    bytea NOT NULL,
    run       bigint NOT NULL,
    journal   bigint NOT NULL,
    artifacts bigint NOT NULL
) WITH (fillfactor = 50);
CREATE INDEX holdings_by_run ON holdings (tenant, run);

CREATE FUNCTION add_holding(whose bytea, which bigint, more_journal bigint, more_artifacts bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE holdings SET journal = journal + more_journal, artifacts = artifacts + more_artifacts
        WHERE id = (SELECT id FROM holdings WHERE tenant = whose AND run = which LIMIT 1 FOR UPDATE SKIP LOCKED);
    IF NOT FOUND THEN
        INSERT INTO holdings VALUES (DEFAULT, whose, which, more_journal, more_artifacts);
    END IF;
END $$;

-- The tokens that a tenant was charged in each hour since 1970.
CREATE TABLE spending (
    id     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant bytea NOT NULL,
    hour   bigint NOT NULL,
    tokens bigint NOT NULL
) WITH (fillfactor = 50);
CREATE INDEX spending_by_hour ON spending (tenant, hour);

CREATE FUNCTION add_spending(whose bytea, which bigint, more bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE spending SET tokens = tokens + more
        WHERE id = (SELECT id FROM spending WHERE tenant = whose AND hour = which LIMIT 1 FOR UPDATE SKIP LOCKED);
    IF NOT FOUND THEN
        INSERT INTO spending VALUES (DEFAULT, whose, which, more);
    END IF;
END $$;

CREATE TABLE items (
    kind    bytea,
    tenant  bytea,
    key     bytea,
    version bigint NOT NULL,
    run     bytea NOT NULL,                   -- a name, as the run need not have begun
    module  bytea NOT NULL,
    written timestamptz NOT NULL DEFAULT now(),
    value   bytea,
    PRIMARY KEY (kind, tenant, key)
);
CREATE INDEX items_by_run ON items (run) WHERE run <> '';
CREATE INDEX items_by_module ON items (module, tenant) WHERE module <> '';

-- Refunds a tenant for a module that none of its runs and items has. One that
-- is being taken into use is left, for the next prune to look at.
CREATE FUNCTION release_module(which bytea, whose bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    freed bigint;
BEGIN
    IF which = '' OR NOT pg_try_advisory_xact_lock(module_lock(which)) THEN
        RETURN;
    END IF;
    DELETE FROM module_uses WHERE digest = which AND tenant = whose
        AND NOT EXISTS (SELECT FROM items WHERE module = which AND module <> '' AND tenant = whose)
        AND NOT EXISTS (SELECT FROM records WHERE module = which AND tenant = whose)
        RETURNING bytes INTO freed;
    IF FOUND THEN
        PERFORM add_holding(whose, 0, -freed, 0);
        DELETE FROM modules WHERE digest = which AND NOT EXISTS (SELECT FROM module_uses WHERE digest = which);
    END IF;
END $$;

-- The lock on a run's row here makes its events commit in the order of their numbers.
CREATE TABLE event_counts (
    run   bytea PRIMARY KEY,
    count bigint NOT NULL,
    began timestamptz NOT NULL DEFAULT now()
) WITH (fillfactor = 80);

CREATE TABLE events (
    run    bytea,
    number bigint,
    data   bytea,
    PRIMARY KEY (run, number)
);
