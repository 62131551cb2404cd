CREATE OR REPLACE FUNCTION tidings.plan() RETURNS integer
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp SET timezone = 'UTC'
SET jit = off SET plan_cache_mode = force_generic_plan SET work_mem = '32MB' AS $$
BEGIN
    PERFORM begin_stage();
    RETURN plan_turn();
END
$$;
COMMENT ON FUNCTION tidings.plan IS
    'Plans a batch from each lane, shared between its apps, and one chunk of a large audience. '
    'Returns about how many events and recipients that was: call again until 0. Null: another worker is planning.';
GRANT EXECUTE ON FUNCTION tidings.plan TO tidings_worker;

-- One planner at a time makes every gate exact without locks of its own. A turn is bounded.
CREATE OR REPLACE FUNCTION plan_turn() RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    handled integer := 0;
BEGIN
    IF NOT pg_try_advisory_xact_lock(planner_lock()) THEN
        RETURN NULL;
    END IF;
    -- Set before looking, so that an event which this turn misses finds it set.
    PERFORM setval('planner_asleep', 1);
    IF EXISTS (SELECT FROM attached_table) THEN
        handled := apply_due_changes(clock());
    END IF;
    handled := handled + plan_lanes();
    IF EXISTS (SELECT FROM fanout) THEN
        handled := handled + plan_next_fanout(clock()) * chunk_size();
    END IF;
    IF handled > 0 THEN
        PERFORM setval('planner_asleep', 0);
    END IF;
    RETURN handled;
END
$$;

CREATE OR REPLACE FUNCTION planner_lock() RETURNS bigint
LANGUAGE sql IMMUTABLE
AS $$ SELECT hashtextextended('tidings.plan', 0) $$;
