-- Takes the events that no streak has counted yet, in order, and gives each streak as it stands after each.
CREATE OR REPLACE FUNCTION walk_streaks(event_ids bigint[])
RETURNS TABLE (event_id bigint, app text, type text, tenant text, louder text[], is_switch boolean,
               failed_at timestamptz[], is_loud boolean)
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    next record;
BEGIN
    FOR next IN
        SELECT e.id, greatest(e.created_at, e.send_at) AS at, coalesce(e.tenant, '') AS tenant, r.*,
               e.type = r.type AND (e.state IS NULL OR NOT is_recovery(e.state, (
                   SELECT c.recovery_states FROM chain_rule(e.app, e.category, e.type, '{}') c))) AS is_failure
        FROM tidings.event e JOIN louder_rule r ON r.app = e.app AND (r.type = e.type OR e.type = ANY (r.reset_by))
        WHERE e.id = ANY (event_ids) AND e.repeats IS NULL
          AND NOT EXISTS (SELECT FROM streak_event s WHERE s.event_id = e.id)
        ORDER BY r.app, r.type, e.tenant, e.id
    LOOP
        IF (app, type, tenant) IS DISTINCT FROM (next.app, next.type, next.tenant) THEN
            SELECT s.failed_at, s.is_loud INTO failed_at, is_loud
            FROM streak s WHERE s.app = next.app AND s.type = next.type AND s.tenant = next.tenant;
        END IF;
        event_id := next.id;
        app := next.app;
        type := next.type;
        tenant := next.tenant;
        failed_at := CASE WHEN next.is_failure AND is_loud IS NOT TRUE
                          THEN ARRAY(SELECT t FROM unnest(failed_at) t WHERE t >= next.at - next.within) || next.at
                          ELSE '{}' END;
        is_switch := cardinality(failed_at) >= next.failures;
        is_loud := next.is_failure AND (is_switch OR is_loud IS TRUE);
        louder := CASE WHEN is_loud THEN next.channels END;
        RETURN NEXT;
    END LOOP;
END
$$;

CREATE OR REPLACE FUNCTION loud_events(event_ids bigint[])
RETURNS TABLE (event_id bigint, louder text[], is_switch boolean)
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT s.event_id, s.louder, s.is_switch
    FROM streak_event s WHERE s.event_id = ANY (loud_events.event_ids) AND s.louder IS NOT NULL
    UNION ALL
    SELECT w.event_id, w.louder, w.is_switch FROM walk_streaks(loud_events.event_ids) w WHERE w.is_loud
$$;

-- The events that switch their type to louder channels. Like a rise in urgency, they pass folding and throttles.
CREATE OR REPLACE FUNCTION louder_switches(event_ids bigint[]) RETURNS bigint[]
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM louder_rule) THEN
        RETURN ARRAY[]::bigint[];
    END IF;
    RETURN ARRAY(SELECT l.event_id FROM loud_events(event_ids) l WHERE l.is_switch);
END
$$;

-- {event: its further channels, as an array literal}. Null if no event has any.
CREATE OR REPLACE FUNCTION louder_channels(audiences audience[]) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM louder_rule) THEN
        RETURN NULL;
    END IF;
    RETURN (SELECT jsonb_object_agg(l.event_id, l.louder::text)
            FROM loud_events(ARRAY(SELECT a.event_id FROM unnest(audiences) a)) l);
END
$$;

-- Counts what folding or a throttle stopped too.
CREATE OR REPLACE FUNCTION event_record_90_streaks(passed bigint[], stopped decision[], at timestamptz) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    WITH walked AS MATERIALIZED (
        SELECT * FROM walk_streaks(passed || ARRAY(
            SELECT r.id FROM unnest(stopped) r, reason_named(r.reason) why
            WHERE NOT (why.is_no_occurrence OR why.skips_streaks)))),
    counted AS (
        INSERT INTO streak_event (event_id, louder, is_switch)
        SELECT DISTINCT ON (w.event_id) w.event_id, w.louder, w.is_switch
        FROM walked w ORDER BY w.event_id, w.is_loud DESC)
    INSERT INTO streak (app, type, tenant, failed_at, is_loud)
    SELECT DISTINCT ON (w.app, w.type, w.tenant) w.app, w.type, w.tenant, w.failed_at, w.is_loud
    FROM walked w ORDER BY w.app, w.type, w.tenant, w.event_id DESC
    ON CONFLICT (app, type, tenant) DO UPDATE SET failed_at = excluded.failed_at, is_loud = excluded.is_loud;
END
$$;

CREATE OR REPLACE FUNCTION tick_85_forget_streak_events(at timestamptz) RETURNS boolean
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF EXISTS (SELECT FROM streak_event) AND is_due('forget_streak_events', '1 minute', at) THEN
        DELETE FROM streak_event s
        WHERE NOT EXISTS (SELECT FROM tidings.event e
                          WHERE e.id = s.event_id AND e.status NOT IN ('planned', 'discarded') OFFSET 0);
    END IF;
    RETURN false;
END
$$;
