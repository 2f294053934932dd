-- The open accounts. The package ledger reads and writes their state.
CREATE TABLE ledger_accounts (
    id      text COLLATE "C" PRIMARY KEY,
    -- The ids from the root's to its own.
    path    text[] COLLATE "C" NOT NULL,
    -- A bit for each resource that it keeps back, and its place among its tree's parents.
    keeping integer NOT NULL,
    rank    bigint NOT NULL,
    state   json NOT NULL,
    root    text COLLATE "C" GENERATED ALWAYS AS (path[1]) STORED,
    parent  text COLLATE "C" GENERATED ALWAYS AS (path[cardinality(path) - 1]) STORED
) WITH (fillfactor = 50);
CREATE INDEX ledger_children ON ledger_accounts (parent);
CREATE INDEX ledger_keepers ON ledger_accounts (root, rank) WHERE keeping <> 0;

-- Their reservations and counts, which stay so that a repeated call changes nothing.
CREATE TABLE ledger_entries (
    account   text COLLATE "C",
    is_count  boolean,
    id        text COLLATE "C",
    unsettled boolean NOT NULL,
    state     json NOT NULL,
    PRIMARY KEY (account, is_count, id)
) WITH (fillfactor = 80);
