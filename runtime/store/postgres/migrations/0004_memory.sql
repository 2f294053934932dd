-- Times are in Unix milliseconds, and each body is JSON behind a checksum. Names are
-- bytes, since they may hold NUL, and a long one ends in its digest.

-- What each tenant has used of its quota. Triggers keep it.
CREATE TABLE memory_usage (
    tenant bytea PRIMARY KEY,
    bytes  bigint NOT NULL
) WITH (fillfactor = 20);

-- What each run has added to that.
CREATE TABLE memory_shares (
    tenant bytea,
    run    bytea,
    bytes  bigint NOT NULL,
    PRIMARY KEY (tenant, run)
);

-- An id is a digest of the place, so no search has to look it up.
CREATE TABLE memory_places (
    id     uuid PRIMARY KEY,
    number bigint GENERATED ALWAYS AS IDENTITY,
    tenant bytea NOT NULL,
    task   bytea NOT NULL,
    run    bytea NOT NULL,
    layer  text NOT NULL,
    body   bytea NOT NULL
);
CREATE INDEX memory_places_by_task ON memory_places (tenant, task, run);

-- A row for each version.
CREATE TABLE memory_entries (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    place   uuid NOT NULL,
    version bigint NOT NULL,
    bytes   bigint NOT NULL,
    used    bigint NOT NULL,
    expires bigint,
    state   text NOT NULL,              -- indexed, archived, updated or deprecated
    tenant  bytea NOT NULL,
    key     bytea NOT NULL,
    model   bytea NOT NULL DEFAULT '',  -- that of its vector
    terms   bytea[] NOT NULL,
    body    bytea NOT NULL,
    UNIQUE (place, key, version)
);
CREATE INDEX memory_by_use ON memory_entries (place, used) WHERE state = 'indexed';
CREATE INDEX memory_by_expiry ON memory_entries (place, expires) WHERE state = 'indexed' AND expires IS NOT NULL;
CREATE INDEX memory_by_model ON memory_entries (place, model) WHERE state = 'indexed';

-- The terms of the entries that are indexed. Unlike GIN, a B-tree gives a
-- term's newest entries without reading the rest.
CREATE TABLE memory_terms (
    place uuid,
    entry bigint,
    term  bytea,
    PRIMARY KEY (place, term, entry)
);

-- The vectors of the entries that are indexed. No type here is pgvector's, so a
-- database can gain or lose the extension at any time.
CREATE TABLE memory_vectors (
    entry  bigint PRIMARY KEY,
    place  uuid NOT NULL,
    bytes  bigint NOT NULL,
    tenant bytea NOT NULL,
    model  bytea NOT NULL,
    sketch bit varying NOT NULL,        -- the sign of each value
    vector real[] NOT NULL
) WITH (autovacuum_vacuum_insert_scale_factor = 0.02);  -- a vacuum lets a scan read the index alone
ALTER TABLE memory_vectors ALTER vector SET STORAGE EXTERNAL;
CREATE INDEX memory_sketches ON memory_vectors (place, model, bytes) INCLUDE (entry, sketch);

CREATE TABLE memory_proposals (
    id      bigint GENERATED ALWAYS AS IDENTITY,
    place   uuid NOT NULL,
    bytes   bigint NOT NULL,
    pending boolean NOT NULL,
    tenant  bytea,
    name    bytea,
    key     bytea NOT NULL,
    task    bytea NOT NULL,
    run     bytea NOT NULL,
    body    bytea NOT NULL,
    PRIMARY KEY (tenant, name)
);
CREATE INDEX memory_proposals_by_run ON memory_proposals (tenant, run);
CREATE INDEX memory_proposals_by_key ON memory_proposals (place, key);

CREATE TABLE memory_log (
    id     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    bytes  bigint NOT NULL,
    tenant bytea NOT NULL,
    task   bytea NOT NULL,
    run    bytea NOT NULL,
    call   bytea NOT NULL,
    body   bytea NOT NULL
);
CREATE INDEX memory_log_by_run ON memory_log (tenant, run, call);
CREATE INDEX memory_log_by_task ON memory_log (tenant, task);

-- This runs once for a statement. Once for a row, a large deletion would take quadratic time.
CREATE FUNCTION memory_count() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO memory_usage AS u
        SELECT tenant, sum(bytes) * CASE TG_OP WHEN 'INSERT' THEN 1 ELSE -1 END FROM changed GROUP BY tenant
        ON CONFLICT (tenant) DO UPDATE SET bytes = u.bytes + excluded.bytes;
    RETURN NULL;
END $$;

DO $$
DECLARE counted text;
BEGIN
    FOREACH counted IN ARRAY ARRAY['memory_entries', 'memory_vectors', 'memory_proposals', 'memory_log'] LOOP
        EXECUTE format('CREATE TRIGGER added AFTER INSERT ON %I REFERENCING NEW TABLE AS changed EXECUTE FUNCTION memory_count()', counted);
        EXECUTE format('CREATE TRIGGER deleted AFTER DELETE ON %I REFERENCING OLD TABLE AS changed EXECUTE FUNCTION memory_count()', counted);
    END LOOP;
END $$;
