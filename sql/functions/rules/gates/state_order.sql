-- The states of one key reach one contact in order, though workers send many messages at once. A
-- state that is no longer true, and would keep the line waiting, gives way.

CREATE OR REPLACE FUNCTION join_state_lines() RETURNS trigger
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    stateful bigint[];
BEGIN
    IF NOT EXISTS (SELECT FROM key_state) THEN
        RETURN NULL;
    END IF;
    stateful := ARRAY(SELECT e.id FROM tidings.event e
                      WHERE e.id = ANY (ARRAY(SELECT DISTINCT n.event_id FROM new_rows n)) AND e.state IS NOT NULL);
    IF stateful = '{}' THEN
        RETURN NULL;
    END IF;
    INSERT INTO state_message (notification_id, event_id, state, state_key, line)
    SELECT n.id, n.event_id, e.state, state_key(n.app, n.tenant, e.dedup_key),
           hashed(ARRAY[key_space(n.app, n.tenant), e.dedup_key, n.recipient_id::text, n.channel,
                        coalesce(n.contact_id::text, n.address)])
    FROM new_rows n, LATERAL (SELECT state, dedup_key FROM tidings.event WHERE id = n.event_id OFFSET 0) e
    -- The later steps of a chain are the chain's to end.
    WHERE n.settled_at IS NULL AND e.state IS NOT NULL AND (reason_named(n.reason)).awaits_step IS NOT TRUE;

    PERFORM supersede_states(ARRAY(
        SELECT m.notification_id FROM tidings.event e,
        LATERAL (SELECT s.key FROM key_state s
                 WHERE s.key = state_key(e.app, e.tenant, e.dedup_key) AND s.since_event_id = e.id OFFSET 0) changed,
        LATERAL (SELECT notification_id FROM state_message WHERE state_key = changed.key OFFSET 0) m
        WHERE e.id = ANY (stateful)));
    RETURN NULL;
END
$$;

-- Discards those of these that tell of a past state and wait for a retry, for morning, or long.
CREATE OR REPLACE FUNCTION supersede_states(ids bigint[]) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    PERFORM apply_decisions(ARRAY(
        SELECT new_decision(n.id, 'discarded', 'superseded', 'a later state took its place')
        FROM notification n
        WHERE n.id = ANY (ids) AND n.status || '' = 'waiting'
          AND (SELECT r.delays_later_states_for = '0' OR n.due_at > clock() + r.delays_later_states_for
               FROM reason r WHERE r.name = n.reason)
          AND (SELECT m.state <> s.state OR m.event_id < s.since_event_id
               FROM state_message m JOIN key_state s ON s.key = m.state_key WHERE m.notification_id = n.id)
        FOR NO KEY UPDATE OF n SKIP LOCKED));
END
$$;

CREATE OR REPLACE FUNCTION send_check_50_state_order(ids bigint[], at timestamptz) RETURNS SETOF decision
LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    -- A call can fail just as the state changes, and then neither side saw the other.
    PERFORM supersede_states(ARRAY(
        SELECT DISTINCT (SELECT min(head.notification_id) FROM state_message head WHERE head.line = m.line)
        FROM state_message m WHERE m.notification_id = ANY (ids)));
    RETURN QUERY
    -- The one ahead releases it. The due time covers a release that raced this hold.
    SELECT m.notification_id, 'waiting', 'key_order', NULL,
           (SELECT at + least(greatest(interval '1 second', (at - n.created_at) / 2), '1 minute')
            FROM notification n WHERE n.id = m.notification_id), NULL::bigint
    FROM state_message m
    WHERE m.notification_id = ANY (ids) AND EXISTS (
        SELECT FROM state_message ahead
        WHERE ahead.line = m.line AND ahead.notification_id < m.notification_id AND ahead.state <> m.state OFFSET 0);
END
$$;

CREATE OR REPLACE FUNCTION advance_state_lines() RETURNS trigger
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    lines bytea[];
    next_up bigint[];
BEGIN
    IF NOT EXISTS (SELECT FROM state_message) THEN
        RETURN NULL;
    END IF;
    WITH ended AS (
        DELETE FROM state_message m
        WHERE m.notification_id = ANY (ARRAY(SELECT n.id FROM new_rows n WHERE n.settled_at IS NOT NULL))
        RETURNING m.line)
    SELECT array_agg(DISTINCT ended.line) INTO lines FROM ended;
    PERFORM supersede_states(ARRAY(SELECT n.id FROM new_rows n WHERE n.status = 'waiting' AND n.reason <> 'key_order'));

    next_up := ARRAY(
        SELECT n.id FROM notification n
        WHERE n.id = ANY (ARRAY(SELECT (SELECT min(m.notification_id) FROM state_message m WHERE m.line = moved.line)
                                FROM unnest(lines) moved (line)))
          AND n.status || '' = 'waiting' AND n.reason = 'key_order'
        FOR NO KEY UPDATE SKIP LOCKED);
    IF next_up <> '{}' THEN
        UPDATE notification n SET status = 'queued', reason = NULL, due_at = least(n.due_at, clock())
        WHERE n.id = ANY (next_up);
    END IF;
    RETURN NULL;
END
$$;

CREATE OR REPLACE FUNCTION leave_state_lines() RETURNS trigger
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    DELETE FROM state_message m
    WHERE m.notification_id = ANY (ARRAY(SELECT n.id FROM old_rows n WHERE n.settled_at IS NULL));
    RETURN NULL;
END
$$;
