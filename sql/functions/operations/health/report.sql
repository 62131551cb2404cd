CREATE OR REPLACE FUNCTION tidings.health_findings()
RETURNS TABLE (status text, cause text, subject text, detail text, fix text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp SET jit = off AS $$
BEGIN
    RETURN QUERY EXECUTE format(
        'SELECT f.status::text, f.cause, f.subject, f.detail, f.fix FROM (%s) f ORDER BY f.status DESC, '
        'f.cause, f.subject',
        (SELECT string_agg(format('SELECT * FROM %I($1)', step), ' UNION ALL ') FROM unnest(steps('health')) step))
    USING clock();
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
