CREATE OR REPLACE FUNCTION tick_10_release_events(at timestamptz) RETURNS boolean
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    due bigint[] := ARRAY(SELECT e.id FROM tidings.event e WHERE e.status = 'waiting' AND e.due_at <= at
                          ORDER BY e.due_at, e.id LIMIT 2000 FOR NO KEY UPDATE SKIP LOCKED);
BEGIN
    IF due <> '{}' THEN
        PERFORM release_events(due);
    END IF;
    RETURN cardinality(due) = 2000;
END
$$;

-- Returns waiting events to the planner. Each keeps its reason until the gates have seen it again.
CREATE OR REPLACE FUNCTION release_events(event_ids bigint[]) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    released record;
BEGIN
    FOR released IN
        WITH changed AS (UPDATE tidings.event e SET status = 'pending' WHERE e.id = ANY (event_ids)
                         RETURNING e.id, e.priority, e.app)
        SELECT * FROM changed ORDER BY id
    LOOP
        PERFORM queue_event(released.id, released.priority, released.app);
    END LOOP;
END
$$;

-- Each lane gets its own share, so a million due newsletters do not delay one due code.
CREATE OR REPLACE FUNCTION tick_20_release_notifications(at timestamptz) RETURNS boolean
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    due bigint[] := ARRAY(
        SELECT n.id FROM unnest(enum_range(NULL::lane)) lanes (name),
        LATERAL (SELECT w.id FROM notification w WHERE w.status = 'waiting' AND w.lane = lanes.name AND w.due_at <= at
                   AND w.id NOT IN (SELECT * FROM set_aside_ids(at))
                 ORDER BY w.due_at LIMIT 2000 FOR NO KEY UPDATE SKIP LOCKED) n);
BEGIN
    IF due <> '{}' THEN
        PERFORM run_apart('release_notifications', due, at);
    END IF;
    RETURN cardinality(due) >= 2000;
END
$$;

CREATE OR REPLACE FUNCTION release_notifications(due bigint[], at timestamptz) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    PERFORM apply_decisions(ARRAY(
        SELECT new_decision(n.id, 'failed', 'expired', expiry_detail(n.reason, n.detail))
        FROM notification n WHERE n.id = ANY (due) AND n.expires_at <= at));
    UPDATE notification n SET status = 'queued', reason = NULL WHERE n.id = ANY (due) AND n.settled_at IS NULL;
END
$$;
