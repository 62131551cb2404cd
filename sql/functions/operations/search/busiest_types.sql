CREATE OR REPLACE FUNCTION tidings.busiest_types(app text DEFAULT NULL)
RETURNS TABLE (app text, type text, events bigint, held bigint)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp SET jit = off AS $$
    SELECT e.app, e.type, count(*), count(*) FILTER (WHERE e.status = 'waiting')
    FROM tidings.event e
    WHERE e.id > (SELECT recent_events_start()) AND e.created_at > clock() - interval '15 minutes'
      AND (busiest_types.app IS NULL OR e.app = busiest_types.app) AND e.type NOT LIKE 'tidings.%'
    GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 6
$$;
COMMENT ON FUNCTION tidings.busiest_types IS
    'The six event types with most events in the last 15 minutes, among the newest 100,000: where a storm comes from.';
GRANT EXECUTE ON FUNCTION tidings.busiest_types TO tidings_reader, tidings_admin, tidings_api;
