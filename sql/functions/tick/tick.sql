CREATE OR REPLACE FUNCTION tidings.tick_steps() RETURNS SETOF text
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp
AS $$ SELECT unnest(steps('tick')) $$;
COMMENT ON FUNCTION tidings.tick_steps IS 'The steps of a tick, in order. A worker gives each a transaction of its own.';
GRANT EXECUTE ON FUNCTION tidings.tick_steps TO tidings_worker, tidings_admin;

CREATE OR REPLACE FUNCTION tidings.tick(step text DEFAULT NULL) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp SET timezone = 'UTC' SET jit = off AS $$
DECLARE
    name text;
    has_more boolean;
    any_has_more boolean := false;
BEGIN
    PERFORM begin_stage();
    FOREACH name IN ARRAY steps('tick') LOOP
        CONTINUE WHEN name <> step;
        CONTINUE WHEN NOT pg_try_advisory_xact_lock(hashtextextended('tidings.' || name, 0));
        EXECUTE format('SELECT %I($1)', name) INTO has_more USING clock();
        any_has_more := any_has_more OR has_more;
    END LOOP;
    RETURN any_has_more;
END
$$;
COMMENT ON FUNCTION tidings.tick IS
    'Does a bounded amount of whatever has come due, for one step or all. Returns true if more is due. A step that another worker is running is skipped.';
GRANT EXECUTE ON FUNCTION tidings.tick TO tidings_worker, tidings_admin;

-- True at most once in each period. The tick step's lock keeps its callers apart.
CREATE OR REPLACE FUNCTION is_due(job text, every interval, at timestamptz) RETURNS boolean
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF EXISTS (SELECT FROM recurrence r WHERE r.name = job AND r.ran_at > at - every) THEN
        RETURN false;
    END IF;
    INSERT INTO recurrence (name, ran_at) VALUES (job, at) ON CONFLICT (name) DO UPDATE SET ran_at = excluded.ran_at;
    RETURN true;
END
$$;
