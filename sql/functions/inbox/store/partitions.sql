CREATE OR REPLACE FUNCTION inbox_partition_name(at timestamptz) RETURNS text
LANGUAGE sql STABLE
AS $$ SELECT 'inbox_entry_' || to_char(at AT TIME ZONE 'UTC', 'YYYYMMDD') $$;

-- Attaching, unlike CREATE TABLE ... PARTITION OF, neither waits for readers and writers nor holds them up.
CREATE OR REPLACE FUNCTION make_inbox_partition(at timestamptz, is_original boolean DEFAULT true) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp SET timezone = 'UTC' SET datestyle = 'ISO'
SET lock_timeout = '2s' AS $$
DECLARE
    name text := inbox_partition_name(at);
    day timestamptz := date_trunc('day', at);
BEGIN
    IF to_regclass(name) IS NULL THEN
        LOCK TABLE ONLY inbox_entry IN SHARE UPDATE EXCLUSIVE MODE;
        IF to_regclass(name) IS NULL THEN
            EXECUTE format('CREATE TABLE %I (LIKE inbox_entry)', name);
            EXECUTE format('ALTER TABLE %I REPLICA IDENTITY FULL', name);
            EXECUTE format('ALTER TABLE inbox_entry ATTACH PARTITION %I FOR VALUES FROM (%L) TO (%L)',
                           name, day, day + interval '1 day');
            -- A replica gets this row from the original.
            INSERT INTO inbox_day (starts_at) SELECT day WHERE is_original ON CONFLICT DO NOTHING;
        END IF;
    END IF;
END
$$;

-- Everyone queues behind a DROP that waits, so it gives up almost at once.
CREATE OR REPLACE FUNCTION drop_inbox_partitions(before timestamptz) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp SET lock_timeout = '50ms' AS $$
DECLARE
    expired text := (
        SELECT string_agg(c.oid::regclass::text, ', ') FROM pg_inherits i JOIN pg_class c ON c.oid = i.inhrelid
        WHERE i.inhparent = 'inbox_entry'::regclass AND c.relname < inbox_partition_name(before));
BEGIN
    IF expired IS NOT NULL THEN
        EXECUTE format('DROP TABLE %s', expired);
        DELETE FROM inbox_day d WHERE inbox_partition_name(d.starts_at) < inbox_partition_name(before);
    END IF;
EXCEPTION WHEN lock_not_available THEN
    NULL;
END
$$;

-- An append makes the partition that it lacks. Making it a day early keeps that off the path of a message.
CREATE OR REPLACE FUNCTION tick_80_inbox_partitions(at timestamptz) RETURNS boolean
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF EXISTS (SELECT FROM inbox_app) THEN
        PERFORM make_inbox_partition(at + interval '1 day');
    END IF;
    RETURN false;
END
$$;
