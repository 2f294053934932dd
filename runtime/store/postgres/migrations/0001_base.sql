-- The steps that have been applied. The highest is the store's format.
CREATE TABLE airlock_formats (number integer PRIMARY KEY);

-- The last write under each receipt, for a process that lost the answer to its commit.
CREATE TABLE receipts (
    book    bigint PRIMARY KEY,
    serial  bigint NOT NULL,
    written timestamptz NOT NULL DEFAULT now()
) WITH (fillfactor = 20);

CREATE TABLE claims (
    run    text COLLATE "C",
    name   text COLLATE "C",
    number integer NOT NULL,
    taken  timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (run, name)
);

-- Writers share this advisory lock, and a new claim takes it alone. Unlike a row's lock it
-- is fair, so a busy holder cannot keep its successor out.
CREATE FUNCTION claim_lock(run text, name text) RETURNS bigint LANGUAGE sql IMMUTABLE
    AS $$ SELECT hashtextextended(run || '/' || name, 0) $$;

-- Every write begins with this.
CREATE FUNCTION begin_write(known_format integer, my_book bigint, my_serial bigint, my_run text, my_name text, my_number integer)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('idle_in_transaction_session_timeout', '5s', true), set_config('lock_timeout', '5s', true);
    -- A plan that was made while a table was nearly empty would go on scanning it after a burst of rows.
    PERFORM set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true);
    IF EXISTS (SELECT FROM airlock_formats WHERE number > known_format) THEN
        RAISE 'the store has a newer format' USING ERRCODE = 'AL002';
    END IF;
    INSERT INTO receipts AS r (book, serial) VALUES (my_book, my_serial)
        ON CONFLICT (book) DO UPDATE SET serial = my_serial, written = now() WHERE r.serial < my_serial;
    IF NOT FOUND THEN
        RAISE 'the write has been given up' USING ERRCODE = 'serialization_failure';
    END IF;
    IF my_number <> 0 THEN
        PERFORM pg_advisory_xact_lock_shared(claim_lock(my_run, my_name));
        IF NOT EXISTS (SELECT FROM claims WHERE run = my_run AND name = my_name AND number = my_number) THEN
            RAISE 'the claim is superseded' USING ERRCODE = 'AL001';
        END IF;
    END IF;
END $$;
