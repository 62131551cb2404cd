-- What one tick releases: a chunk at most. When more is due than that, the apps get equal shares of it.
-- The indexes by app hold the time in UTC, so that the planner cannot use those by time, and read other apps' rows.

CREATE OR REPLACE FUNCTION lock_due_events(at timestamptz, OUT ids bigint[], OUT has_more boolean)
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp SET enable_sort = off AS $$
DECLARE
    share integer := chunk_size();
    apps text[] := ARRAY(SELECT e.app FROM tidings.event e WHERE e.status = 'waiting' AND e.due_at <= at
                         ORDER BY e.due_at LIMIT share);
BEGIN
    IF apps = '{}' THEN
        SELECT '{}'::bigint[], false INTO ids, has_more;
        RETURN;
    ELSIF cardinality(apps) = share THEN
        apps := ARRAY(SELECT a.name FROM app a, LATERAL (SELECT FROM due_events_of(a.name, at) LIMIT 1) first);
        share := greatest(share / greatest(cardinality(apps), 1), 1);
    END IF;
    ids := ARRAY(SELECT oldest.id FROM (SELECT DISTINCT unnest(apps)) a (name),
                 LATERAL (SELECT d.id FROM due_events_of(a.name, at) d
                          WHERE EXISTS (SELECT FROM tidings.event e WHERE e.id = d.id AND e.status || '' = 'waiting'
                                                                      AND e.due_at + '0' <= at
                                        FOR NO KEY UPDATE SKIP LOCKED)
                          LIMIT share) oldest);
    has_more := cardinality(ids) >= share;
END
$$;

CREATE OR REPLACE FUNCTION due_events_of(app text, at timestamptz) RETURNS TABLE (id bigint)
LANGUAGE sql STABLE AS $$
    SELECT e.id FROM tidings.event e
    WHERE e.status = 'waiting' AND e.due_at IS NOT NULL AND e.app = due_events_of.app
      AND timezone('UTC', e.due_at) <= timezone('UTC', due_events_of.at)
    ORDER BY timezone('UTC', e.due_at), e.id OFFSET 0
$$;

CREATE OR REPLACE FUNCTION lock_due_notifications(lane lane, at timestamptz, OUT ids bigint[], OUT has_more boolean)
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp SET enable_sort = off AS $$
#variable_conflict use_variable
DECLARE
    share integer := chunk_size();
    apps text[] := ARRAY(SELECT n.app FROM notification n
                         WHERE n.status = 'waiting' AND n.lane = lane AND n.due_at <= at ORDER BY n.due_at LIMIT share);
BEGIN
    IF apps = '{}' THEN
        SELECT '{}'::bigint[], false INTO ids, has_more;
        RETURN;
    ELSIF cardinality(apps) = share THEN
        apps := ARRAY(SELECT a.name FROM app a,
                      LATERAL (SELECT FROM due_notifications_of(a.name, lane, at) LIMIT 1) first);
        share := greatest(share / greatest(cardinality(apps), 1), 1);
    END IF;
    ids := ARRAY(SELECT oldest.id FROM (SELECT DISTINCT unnest(apps)) a (name),
                 LATERAL (SELECT d.id FROM due_notifications_of(a.name, lane, at) d
                          WHERE CASE WHEN d.id NOT IN (SELECT * FROM set_aside_ids(at)) THEN EXISTS (
                              SELECT FROM notification n WHERE n.id = d.id AND n.status || '' = 'waiting'
                                                           AND n.due_at + '0' <= at
                              FOR NO KEY UPDATE SKIP LOCKED) END
                          LIMIT share) oldest);
    has_more := cardinality(ids) >= share;
END
$$;

CREATE OR REPLACE FUNCTION due_notifications_of(app text, lane lane, at timestamptz) RETURNS TABLE (id bigint)
LANGUAGE sql STABLE AS $$
    SELECT n.id FROM tidings_private.notification n
    WHERE n.status = 'waiting' AND n.app = due_notifications_of.app AND n.lane = due_notifications_of.lane
      AND timezone('UTC', n.due_at) <= timezone('UTC', due_notifications_of.at)
    ORDER BY timezone('UTC', n.due_at) OFFSET 0
$$;
