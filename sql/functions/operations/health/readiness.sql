-- A load balancer asks often and without a token, so its answer must not cost more in a larger hub.
-- The steps up to 10 run for it. They must include all that can say out_of_service.
CREATE OR REPLACE FUNCTION tidings.readiness() RETURNS jsonb
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp SET jit = off AS $$
    SELECT jsonb_build_object('status', coalesce(max(f.status), 'up'),
                              'findings', coalesce(jsonb_agg(f ORDER BY f.status DESC, f.cause), '[]'))
    FROM (SELECT status, cause FROM run_health_steps(ARRAY(
              SELECT step FROM unnest(steps('health')) step WHERE step COLLATE "C" < 'health_11'))
          UNION SELECT status, cause FROM noted_finding WHERE EXISTS (SELECT FROM live_workers())) f
$$;
COMMENT ON FUNCTION tidings.readiness IS
    'The statuses and causes of health_report, at the same cost in any hub. Whether the database can serve and a '
    'worker is alive are as of now, and the rest as a worker saw them in the last 15 seconds.';
GRANT EXECUTE ON FUNCTION tidings.readiness TO tidings_reader, tidings_admin, tidings_worker, tidings_api;

CREATE OR REPLACE FUNCTION tick_94_note_findings(at timestamptz) RETURNS boolean
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF EXISTS (SELECT FROM live_workers()) AND is_due('note findings', '15 seconds', at) THEN
        DELETE FROM noted_finding;
        INSERT INTO noted_finding (cause, status)
        SELECT h.cause, max(h.status::health_status) FROM tidings.health_findings() h
        WHERE h.status IN ('degraded', 'down') GROUP BY h.cause;
    END IF;
    RETURN false;
END
$$;
