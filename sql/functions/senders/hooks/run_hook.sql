-- It waits only for an upgrade. Under the writer's lock_timeout, that would let the row commit without its event.
CREATE OR REPLACE FUNCTION tidings.run_hook() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp SET timezone = 'UTC' SET jit = off
SET lock_timeout = 0 AS $$
DECLARE
    h hook;
    query record;
    matching text;
    batch jsonb[];
BEGIN
    IF NOT EXISTS (SELECT FROM new_rows) THEN
        RETURN NULL;
    END IF;
    BEGIN
        SELECT * INTO h FROM hook WHERE hook.id = TG_ARGV[0]::integer;
        IF NOT FOUND THEN
            RAISE WARNING 'trigger % sent nothing: its hook is gone, or newer than this transaction', TG_NAME;
            RETURN NULL;
        END IF;
        SELECT * INTO query FROM hook_query(h, TG_RELID);
        matching := format('SELECT %s FROM new_rows t WHERE %s', query.selected, query.condition);
        IF TG_OP = 'UPDATE' THEN
            matching := format('%s EXCEPT ALL SELECT %s FROM old_rows t WHERE %s', matching, query.selected,
                               query.condition);
        END IF;
        FOR batch IN EXECUTE format(
            'SELECT array_agg(r ORDER BY n) FROM (SELECT r, row_number() OVER () AS n FROM (%s) m (r)) numbered
             GROUP BY n / 10000 ORDER BY n / 10000', matching)
        LOOP
            INSERT INTO hook_fault (at, app, hook, key, error)
            SELECT clock(), h.app, h.name, f.key, f.error FROM send_rows(h.app, h.type, batch) f;
        END LOOP;
    EXCEPTION WHEN OTHERS THEN
        INSERT INTO hook_fault (at, app, hook, error) VALUES (clock(), h.app, h.name, SQLERRM);
    END;
    RETURN NULL;
EXCEPTION WHEN OTHERS THEN
    RAISE WARNING 'the Tidings hook on % failed, and so did recording it: %', TG_TABLE_NAME, SQLERRM;
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION tidings.run_hook IS 'The trigger function that attach_hook puts on a table.';
GRANT EXECUTE ON FUNCTION tidings.run_hook TO tidings_admin;

CREATE OR REPLACE FUNCTION tidings.hook_faults(app text, hook text DEFAULT NULL, before bigint DEFAULT NULL,
                                               max integer DEFAULT 100)
RETURNS TABLE (id bigint, at timestamptz, hook text, key jsonb, error text)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT require_app(app), require_page_size(max);
    SELECT f.id, f.at, f.hook, f.key, f.error FROM hook_fault f
    WHERE f.app = hook_faults.app AND (hook_faults.hook IS NULL OR f.hook = hook_faults.hook)
      AND (hook_faults.before IS NULL OR f.id < hook_faults.before) ORDER BY f.id DESC LIMIT hook_faults.max;
$$;
COMMENT ON FUNCTION tidings.hook_faults IS
    'What table hooks could not send in the last 30 days, newest first. '
    'key is the row''s primary key, or null if a whole statement was missed.';
GRANT EXECUTE ON FUNCTION tidings.hook_faults TO tidings_reader, tidings_admin, tidings_api;

CREATE OR REPLACE FUNCTION tick_73_expire_hook_faults(at timestamptz) RETURNS boolean
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    WITH deleted AS (
        DELETE FROM hook_fault
        WHERE id = ANY (ARRAY(SELECT f.id FROM hook_fault f
                              WHERE f.at < (SELECT retention_time(tick_73_expire_hook_faults.at)) - interval '30 days'
                              ORDER BY f.at LIMIT 2000))
        RETURNING id)
    SELECT count(*) = 2000 FROM deleted
$$;
