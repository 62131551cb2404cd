-- Sent, on its way, or held on purpose. A message that waits for a retry or a provider is not.
CREATE OR REPLACE FUNCTION may_arrive(status text, reason text) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT $1 IN ('queued', 'sent', 'delivered')
        OR $1 = 'waiting' AND $2 IN ('escalation', 'last_resort', 'quiet_hours', 'muted', 'key_order')
$$;

CREATE OR REPLACE FUNCTION nudge_troubled_chains() RETURNS trigger
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF EXISTS (SELECT FROM chain c WHERE c.status = 'open') THEN
        INSERT INTO chain_nudge (event_id)
        SELECT DISTINCT n.event_id FROM new_rows n
        WHERE n.variables ? 'chain_place' AND NOT may_arrive(n.status, n.reason)
          AND n.reason NOT IN ('acknowledged', 'recovered', 'not_needed');
    END IF;
    RETURN NULL;
END
$$;

CREATE OR REPLACE FUNCTION tick_15_climb_chains(at timestamptz) RETURNS boolean
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    wanted bigint[] := ARRAY(
        (SELECT c.event_id FROM chain c WHERE c.status = 'open' AND c.due_at <= at ORDER BY c.due_at LIMIT 100)
        UNION ALL
        (SELECT n.event_id FROM chain_nudge n LIMIT 100));
    held chain;
    ending text;
    handled integer := 0;
BEGIN
    IF wanted = '{}' THEN
        RETURN false;
    END IF;
    FOR held IN SELECT * FROM chain c WHERE c.event_id = ANY (wanted) ORDER BY c.event_id FOR NO KEY UPDATE SKIP LOCKED LOOP
        WITH heard AS (DELETE FROM chain_nudge n WHERE n.event_id = held.event_id RETURNING n.ends_as)
        SELECT coalesce(nullif(held.status, 'open'), min(heard.ends_as),
                        (SELECT 'cancelled' FROM tidings.event e WHERE e.id = held.event_id AND e.cancelled_at IS NOT NULL))
        INTO ending FROM heard;
        IF ending IS NULL THEN
            PERFORM climb(held, at);
        ELSE
            PERFORM end_chain(held.event_id, ending, at);
        END IF;
        handled := handled + 1;
    END LOOP;
    DELETE FROM chain_nudge n WHERE n.event_id = ANY (wanted) AND NOT EXISTS (SELECT FROM chain c WHERE c.event_id = n.event_id);
    RETURN handled > 0;
END
$$;

-- Moves a locked chain on if its wait is over or its step has failed. After downtime that is still one step.
CREATE OR REPLACE FUNCTION climb(held chain, at timestamptz) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    present record;
    next_step integer;
BEGIN
    SELECT count(*) > 0 AS may_arrive, bool_and(m.status = 'waiting' AND m.is_released) AS is_held, min(m.sent_at) AS sent_at
    INTO present FROM chain_progress m
    WHERE m.event_id = held.event_id AND held.step IN (m.step, nullif(m.joins, 1)) AND may_arrive(m.status, m.reason);
    SELECT min(k) INTO next_step FROM chain_progress m, LATERAL (VALUES (m.step), (m.joins)) own (k)
    WHERE m.event_id = held.event_id AND k > held.step AND k < last_resort_step() AND may_arrive(m.status, m.reason);

    IF held.due_at <= at AND (present.is_held OR present.sent_at + held.waits[held.step] > at) THEN
        -- The time to answer runs from when the step went out.
        UPDATE chain c SET due_at = coalesce(present.sent_at, at) + held.waits[held.step] WHERE c.event_id = held.event_id;
    ELSIF next_step IS NOT NULL AND (held.due_at <= at OR NOT present.may_arrive) THEN
        UPDATE chain c SET step = next_step, due_at = at + held.waits[next_step] WHERE c.event_id = held.event_id;
        held.step := next_step;
    ELSIF held.due_at <= at THEN
        PERFORM release_steps(held.event_id, held.step, at);
        PERFORM end_chain(held.event_id, 'unanswered', at);
        RETURN;
    END IF;
    PERFORM release_steps(held.event_id, held.step, at);
END
$$;

-- Lets go what the chain has reached, and the next step of anyone whom nothing so far may reach.
CREATE OR REPLACE FUNCTION release_steps(event_id bigint, step integer, at timestamptz) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    due bigint[] := ARRAY(
        SELECT m.notification_id
        FROM (SELECT p.*, min(nullif(p.step, 0)) OVER (PARTITION BY p.recipient) AS lowest FROM chain_progress p
              WHERE p.event_id = event_id AND p.joins <= step AND (may_arrive(p.status, p.reason)
                    OR NOT p.is_released AND p.status = 'waiting')) m
        WHERE NOT m.is_released AND (m.step <= step OR m.step = m.lowest));
BEGIN
    IF due <> '{}' THEN
        PERFORM FROM notification n WHERE n.id = ANY (due) ORDER BY n.id FOR NO KEY UPDATE;
        UPDATE chain_message m SET is_released = true WHERE m.notification_id = ANY (due);
        UPDATE notification n SET status = 'queued', reason = NULL, detail = NULL, due_at = least(at, n.expires_at)
        WHERE n.id = ANY (due) AND n.status = 'waiting';
    END IF;
END
$$;

-- The chain alone says when a step goes, whatever queued it.
CREATE OR REPLACE FUNCTION send_check_15_chain(ids bigint[], at timestamptz) RETURNS SETOF ruling
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF EXISTS (SELECT FROM chain) THEN
        RETURN QUERY
        SELECT m.notification_id, CASE WHEN stop.reason IN ('escalation', 'last_resort') THEN 'waiting' ELSE 'discarded' END,
               stop.reason, NULL, greatest(c.due_at, at + interval '5 seconds')
        FROM chain_message m
        CROSS JOIN LATERAL (SELECT status, due_at FROM chain WHERE event_id = m.event_id OFFSET 0) c
        CROSS JOIN LATERAL (SELECT CASE
            WHEN c.status NOT IN ('open', 'unanswered') AND NOT m.is_first THEN c.status
            WHEN NOT m.is_released AND c.status = 'unanswered' THEN 'not_needed'
            WHEN NOT m.is_released THEN CASE WHEN m.step = last_resort_step() THEN 'last_resort' ELSE 'escalation' END
            ELSE (SELECT 'voice_not_allowed' FROM notification n
                  WHERE n.id = m.notification_id AND n.channel = 'voice' AND NOT may_call(n.recipient_id, n.app))
        END AS reason OFFSET 0) stop
        WHERE m.notification_id = ANY (ids) AND stop.reason IS NOT NULL;
    END IF;
END
$$;
