-- A check that hung on a locked table would say nothing just when it is needed.
CREATE OR REPLACE FUNCTION run_health_steps(steps text[]) RETURNS SETOF finding
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp SET lock_timeout = '300ms' AS $$
DECLARE
    step text;
    is_locked_out boolean := false;
BEGIN
    FOREACH step IN ARRAY steps LOOP
        BEGIN
            RETURN QUERY EXECUTE format('SELECT * FROM %I($1)', step) USING clock();
        EXCEPTION WHEN lock_not_available THEN
            is_locked_out := true;
        END;
    END LOOP;
    IF is_locked_out THEN
        RETURN NEXT locked_table_finding();
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION tidings.health_findings()
RETURNS TABLE (status text, cause text, subject text, detail text, fix text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp SET jit = off AS $$
BEGIN
    RETURN QUERY SELECT f.status::text, f.cause, f.subject, f.detail, f.fix FROM run_health_steps(steps('health')) f
                 ORDER BY f.status DESC, f.cause, f.subject;
    IF NOT FOUND THEN
        RETURN QUERY SELECT 'up', NULL, NULL, 'Nothing is wrong.', NULL;
    END IF;
END
$$;
COMMENT ON FUNCTION tidings.health_findings IS 'The rows of the view tidings.health.';

CREATE OR REPLACE FUNCTION tidings.health_report(key_ids text[] DEFAULT NULL) RETURNS jsonb
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp SET jit = off AS $$
    SELECT jsonb_build_object('status', coalesce(max(f.status), 'up'),
                              'findings', coalesce(jsonb_agg(f ORDER BY f.status DESC, f.cause, f.subject), '[]'))
    FROM (SELECT h.status::health_status, h.cause, h.subject, h.detail, h.fix
          FROM tidings.health h WHERE h.status <> 'up'
          UNION ALL
          SELECT * FROM key_findings('this process', key_ids, false)) f
$$;
COMMENT ON FUNCTION tidings.health_report IS
    'The view tidings.health as {status, findings}. Given the ids of the caller''s secret keys, it checks those too.';
GRANT EXECUTE ON FUNCTION tidings.health_findings, tidings.health_report
    TO tidings_reader, tidings_admin, tidings_worker, tidings_api;
