-- Called first by each function that a worker drives.
CREATE OR REPLACE FUNCTION begin_stage() RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    installed text;
    magnitudes float8[];
    is_alike boolean;
BEGIN
    -- Stages take a lock and then read what its last holder wrote, which an older snapshot hides.
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        PERFORM refuse('conflict', 'this function needs the READ COMMITTED isolation level');
    END IF;
    IF current_setting('session_replication_role') = 'replica' THEN
        PERFORM refuse('conflict', 'this function needs triggers, and session_replication_role is replica');
    END IF;

    -- Migrate takes this alone. Among stages that overlap, it would never get all of its locks.
    IF NOT pg_try_advisory_xact_lock_shared(stage_lock()) THEN
        installed := installed_digest();
        PERFORM pg_advisory_xact_lock_shared(stage_lock());
    END IF;
    -- A migration that came first may have left the process behind, or the calling function's old text.
    IF current_setting('tidings.latest_migration', true) <> '' THEN
        PERFORM tidings.require_compatible(current_setting('tidings.latest_migration')::integer);
    END IF;
    IF installed IS NOT NULL AND installed <> installed_digest() THEN
        RAISE serialization_failure USING MESSAGE = 'the hub was upgraded while this call waited', HINT = 'Call again.';
    END IF;

    -- A cached plan made while a table was tiny scans it whole, and would stay until the next ANALYZE.
    -- The first seven pages count as one size, since any plan will do for them.
    SELECT array_agg(t.magnitude), bool_and(abs(t.magnitude - t.planned_for) < 1) INTO magnitudes, is_alike
    FROM (SELECT ln(greatest(pg_relation_size(x.name), 7 * 8192)) AS magnitude, x.planned_for
          FROM unnest('{tidings.event,notification,recipient,preference,member,subscription,enrollment}'::regclass[],
                      nullif(current_setting('tidings.planned_sizes', true), '')::float8[]) x (name, planned_for)
          OFFSET 0) t;
    IF is_alike IS NOT TRUE THEN
        EXECUTE 'DISCARD PLANS';
        PERFORM set_config('tidings.planned_sizes', magnitudes::text, false);
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION stage_lock() RETURNS bigint
LANGUAGE sql IMMUTABLE
AS $$ SELECT hashtextextended('tidings.stages', 0) $$;

CREATE OR REPLACE FUNCTION tick_lock(step text) RETURNS bigint
LANGUAGE sql IMMUTABLE
AS $$ SELECT hashtextextended('tidings.' || step, 0) $$;

-- Only shortens a wait: workers poll too. NOTIFY would make PREPARE TRANSACTION fail.
CREATE OR REPLACE FUNCTION wake_workers(about text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify('tidings', about) WHERE current_setting('max_prepared_transactions') = '0';
END
$$;
