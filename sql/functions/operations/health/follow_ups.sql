CREATE OR REPLACE FUNCTION health_45_follow_ups(at timestamptz) RETURNS SETOF finding
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT 'degraded'::health_status, 'follow_up_stuck', f.kind,
           format('%s follow-ups of this kind have been unfinished for over five minutes: %s.', count(*),
                  coalesce(min(f.problem), 'their rows are locked')),
           'If the cause is a lock, end the transaction that holds it. Messages that they stop stay stopped meanwhile.'
    FROM follow_up f WHERE f.tries > 0 AND f.created_at < health_45_follow_ups.at - interval '5 minutes'
    GROUP BY f.kind
$$;
