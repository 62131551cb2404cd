-- Whether more is due. A step that another worker is running is skipped.
CREATE OR REPLACE FUNCTION run_tick_step(step text, OUT has_more boolean)
LANGUAGE plpgsql AS $$
BEGIN
    IF pg_try_advisory_xact_lock(tidings_private.tick_lock(step)) THEN
        EXECUTE format('SELECT tidings_private.%I($1)', step) INTO has_more USING tidings_private.clock();
    END IF;
    has_more := has_more IS TRUE;
END
$$;

CREATE OR REPLACE FUNCTION tidings.tick(step text DEFAULT NULL) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp SET timezone = 'UTC' SET jit = off AS $$
BEGIN
    PERFORM begin_stage();
    PERFORM require_one_of('step', step, steps('tick')) WHERE step IS NOT NULL;
    RETURN (SELECT bool_or(run_tick_step(name)) FROM unnest(steps('tick')) name WHERE name = coalesce(step, name));
END
$$;
COMMENT ON FUNCTION tidings.tick IS
    'Does a bounded amount of whatever has come due, for one step or all. Returns true if more is due. '
    'A step that another worker is running is skipped.';
GRANT EXECUTE ON FUNCTION tidings.tick TO tidings_worker, tidings_admin;

-- A step that writes ends the transaction, so that no two steps hold row locks together. An idle
-- hub gets through all of them in one call.
CREATE OR REPLACE FUNCTION tidings.tick_after(last_step text) RETURNS TABLE (step text, has_more boolean, problem text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp SET timezone = 'UTC' SET jit = off AS $$
BEGIN
    PERFORM begin_stage();
    -- The steps that move messages pass over what is locked. Any other must not keep them waiting.
    PERFORM set_config('lock_timeout', '100ms', true);
    FOREACH step IN ARRAY steps('tick') LOOP
        CONTINUE WHEN step COLLATE "C" <= last_step;
        BEGIN
            has_more := run_tick_step(step);
        EXCEPTION
            WHEN lock_not_available THEN
                has_more := false;
            WHEN OTHERS OR query_canceled THEN
                has_more := false;
                problem := SQLERRM;
        END;
        IF has_more OR problem IS NOT NULL OR pg_current_xact_id_if_assigned() IS NOT NULL THEN
            RETURN NEXT;
            RETURN;
        END IF;
    END LOOP;
END
$$;
COMMENT ON FUNCTION tidings.tick_after IS
    'The tick as a worker runs it: the steps after the one named (all, given an empty name), up to the first that '
    'writes or fails. Returns that step, or no row at the end.';
GRANT EXECUTE ON FUNCTION tidings.tick_after TO tidings_worker;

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
