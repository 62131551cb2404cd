-- For channels whose attempts go before their notifications.
CREATE OR REPLACE FUNCTION clean_40_find_old_attempts(at timestamptz) RETURNS boolean
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    alike record;
    ids bigint[];
    has_more boolean := false;
BEGIN
    FOR alike IN
        SELECT r.keep, array_agg(r.app || ' ' || r.channel ORDER BY r.app, r.channel) AS pairs
        FROM attempt_retention r GROUP BY r.keep
    LOOP
        ids := sweep_on('notification', 'created_at', alike.keep, alike.pairs, at);
        INSERT INTO expiring_attempts (notification_id, look_at)
        SELECT n.id, at FROM notification n WHERE n.id = ANY (ids) AND n.app || ' ' || n.channel = ANY (alike.pairs)
        ON CONFLICT (notification_id) DO UPDATE SET look_at = excluded.look_at;
        has_more := has_more OR cardinality(ids) = cleaning_batch();
    END LOOP;
    RETURN has_more;
END
$$;

-- A failed notification may yet be replayed, so it stays on the list for as long as it is kept.
CREATE OR REPLACE FUNCTION clean_45_remove_attempts(at timestamptz) RETURNS boolean
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    due bigint[] := ARRAY(SELECT x.notification_id FROM expiring_attempts x WHERE x.look_at <= at
                          ORDER BY x.look_at LIMIT cleaning_batch());
BEGIN
    DELETE FROM expiring_attempts x WHERE x.notification_id = ANY (due);
    WITH judged AS MATERIALIZED (
        SELECT n.id, n.status, r.keep, n.settled_at + r.keep AS expires_at
        FROM notification n JOIN attempt_retention r USING (app, channel) WHERE n.id = ANY (due)),
    removed AS (
        DELETE FROM attempt a WHERE a.notification_id = ANY (ARRAY(SELECT j.id FROM judged j WHERE j.expires_at <= at)))
    INSERT INTO expiring_attempts (notification_id, look_at)
    SELECT j.id, CASE WHEN j.expires_at > at THEN j.expires_at ELSE at + j.keep END
    FROM judged j WHERE (j.expires_at <= at) IS NOT TRUE OR j.status = 'failed';
    RETURN cardinality(due) = cleaning_batch();
END
$$;
