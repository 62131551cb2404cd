CREATE OR REPLACE FUNCTION cleaning_batch() RETURNS integer
LANGUAGE sql IMMUTABLE
AS $$ SELECT 1000 $$;

-- The next ids of a table that are older than `keep`. Each is given once, so what must stay costs nothing more.
-- A walk starts again each month, for a row whose transaction was still open when it passed.
CREATE OR REPLACE FUNCTION sweep_on(source regclass, time_column text, keep interval, subjects text[], at timestamptz)
RETURNS bigint[]
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    walk text := format('%s %s %s', source, extract(epoch FROM keep), hash_array(subjects));
    passed bigint := (SELECT s.after_id FROM sweep s WHERE s.name = walk);
    ids bigint[];
BEGIN
    -- It stops at the first young row. One from the future, after the clock was set back, must not hold it up.
    EXECUTE format('WITH ahead AS (SELECT id, %I AS made FROM %s WHERE id > $1 ORDER BY id LIMIT $2)
                    SELECT array_agg(id ORDER BY id) FROM ahead
                    WHERE (id >= (SELECT min(id) FROM ahead WHERE made BETWEEN $3 AND $4)) IS NOT TRUE',
                   time_column, source)
    INTO ids USING coalesce(passed, 0), cleaning_batch(), at - keep, at + interval '1 day';
    INSERT INTO sweep (name, after_id, started_at, walked_at)
    VALUES (walk, coalesce(ids[cardinality(ids)], passed, 0), at, at)
    ON CONFLICT (name) DO UPDATE SET after_id = excluded.after_id, walked_at = excluded.walked_at;
    RETURN coalesce(ids, '{}');
END
$$;

-- Each step does a bounded amount, and says whether it has more to do.
CREATE OR REPLACE FUNCTION tick_95_clean(at timestamptz) RETURNS boolean
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp SET enable_seqscan = off AS $$
DECLARE
    trusted timestamptz;
    step text;
    has_more boolean;
    any_has_more boolean := false;
BEGIN
    IF NOT is_due('clean', '1 minute', at) THEN
        RETURN false;
    END IF;
    trusted := retention_time(at);
    FOREACH step IN ARRAY steps('clean') LOOP
        EXECUTE format('SELECT %I($1)', step) INTO has_more USING trusted;
        any_has_more := any_has_more OR has_more;
    END LOOP;
    IF NOT any_has_more THEN
        DELETE FROM sweep s WHERE s.walked_at < trusted OR s.started_at < trusted - interval '30 days';
    END IF;
    RETURN due_again('clean', any_has_more);
END
$$;
