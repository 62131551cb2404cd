CREATE OR REPLACE FUNCTION tidings.heartbeat(
    worker text, version text, key_ids text[], serves text[] DEFAULT '{}', cannot_serve jsonb DEFAULT '{}',
    failing_steps text[] DEFAULT '{}'
) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    INSERT INTO worker (name, version, key_ids, serves, cannot_serve, failing_steps, started_at, seen_at)
    VALUES (heartbeat.worker, heartbeat.version, heartbeat.key_ids, heartbeat.serves, heartbeat.cannot_serve,
            heartbeat.failing_steps, clock(), clock())
    ON CONFLICT (name) DO UPDATE
        SET version = heartbeat.version, key_ids = heartbeat.key_ids, serves = heartbeat.serves,
            cannot_serve = heartbeat.cannot_serve, failing_steps = heartbeat.failing_steps, seen_at = clock()
$$;
COMMENT ON FUNCTION tidings.heartbeat IS
    'Records that a worker is alive, with the ids of its keys and the providers that it can and cannot serve. '
    'It counts for 30 seconds.';

CREATE OR REPLACE FUNCTION tidings.sign_off(worker text) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp
AS $$ DELETE FROM worker w WHERE w.name = sign_off.worker $$;
COMMENT ON FUNCTION tidings.sign_off IS 'Records that a worker has stopped on purpose.';
GRANT EXECUTE ON FUNCTION tidings.heartbeat, tidings.sign_off TO tidings_worker;

-- A heartbeat from the future was written before the clock was set back.
CREATE OR REPLACE FUNCTION live_workers() RETURNS SETOF worker
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp
AS $$ SELECT * FROM worker w
      WHERE w.seen_at > clock() - interval '30 seconds' AND w.seen_at < clock() + interval '30 seconds' $$;

CREATE OR REPLACE FUNCTION tidings.workers()
RETURNS TABLE (name text, is_alive boolean, version text, key_id text, serves text[], cannot_serve jsonb,
               started_at timestamptz, seen_at timestamptz)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT w.name, w.name IN (SELECT l.name FROM live_workers() l), w.version, w.key_ids[1], w.serves, w.cannot_serve,
           w.started_at, w.seen_at
    FROM worker w ORDER BY 2 DESC, w.name
$$;
COMMENT ON FUNCTION tidings.workers IS 'The workers that are running, and those that went silent in the last day.';
GRANT EXECUTE ON FUNCTION tidings.workers TO tidings_reader, tidings_admin, tidings_api;

CREATE OR REPLACE FUNCTION health_10_workers(at timestamptz) RETURNS SETOF finding
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT 'down'::health_status, 'no_worker', NULL,
           coalesce('No worker has been heard from for ' || in_words(at - (SELECT max(w.seen_at) FROM worker w
                                                                       WHERE w.seen_at <= at)) || '.',
                    'No worker is running.') || ' Events are accepted, and wait.',
           'Start `tidings worker`. If one is running, its log says why it cannot reach the database.'
    WHERE NOT EXISTS (SELECT FROM live_workers())
    UNION ALL
    SELECT 'degraded', 'step_failing', step, format('The step %s keeps raising an error.', step),
           format('Read the error in a worker''s log, or run SELECT tidings.tick(%L).', step)
    FROM live_workers() w, unnest(w.failing_steps) step GROUP BY step
$$;

CREATE OR REPLACE FUNCTION in_words(span interval) RETURNS text
LANGUAGE sql IMMUTABLE STRICT AS $$
    SELECT CASE WHEN s < 120 THEN floor(s) || ' seconds' WHEN s < 7200 THEN floor(s / 60) || ' minutes'
                WHEN s < 172800 THEN floor(s / 3600) || ' hours' ELSE floor(s / 86400) || ' days' END
    FROM (SELECT extract(epoch FROM span)) seconds (s)
$$;
