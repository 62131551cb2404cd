-- Sent, on its way, or held on purpose. A message that waits for a retry or a provider is not.
CREATE OR REPLACE FUNCTION may_arrive(status text, reason text) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT status IN ('queued', 'sent', 'delivered')
        OR status = 'waiting' AND (tidings_private.reason_named(reason)).is_planned_wait
$$;

CREATE OR REPLACE FUNCTION nudge_troubled_chains() RETURNS trigger
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF EXISTS (SELECT FROM chain c WHERE c.status = 'open') THEN
        INSERT INTO chain_nudge (event_id, recipient)
        SELECT n.event_id, (SELECT m.recipient FROM chain_message m WHERE m.notification_id = n.id) FROM new_rows n
        WHERE n.variables ? 'chain_place' AND NOT may_arrive(n.status, n.reason)
          AND NOT (reason_named(n.reason)).is_chain_ending;
    END IF;
    RETURN NULL;
END
$$;

-- Each chain is a few index lookups, which would cost less than planning them anew.
CREATE OR REPLACE FUNCTION tick_15_climb_chains(at timestamptz) RETURNS boolean
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
DECLARE
    wanted bigint[] := ARRAY(
        (SELECT c.event_id FROM chain c WHERE c.status = 'open' AND c.due_at <= at ORDER BY c.due_at LIMIT 100)
        UNION ALL
        (SELECT n.event_id FROM chain_nudge n LIMIT 100));
    held chain;
    ending text;
    troubled text[];
    handled integer := 0;
BEGIN
    IF wanted = '{}' THEN
        RETURN false;
    END IF;
    FOR held IN SELECT * FROM chain c WHERE c.event_id = ANY (wanted) ORDER BY c.event_id
                FOR NO KEY UPDATE SKIP LOCKED LOOP
        WITH heard AS (DELETE FROM chain_nudge n WHERE n.event_id = held.event_id RETURNING n.ends_as, n.recipient)
        SELECT coalesce(nullif(held.status, 'open'), min(heard.ends_as),
                        (SELECT 'cancelled'
                         FROM tidings.event e WHERE e.id = held.event_id AND e.cancelled_at IS NOT NULL)),
               array_agg(DISTINCT heard.recipient)
        INTO ending, troubled FROM heard;
        IF ending IS NULL THEN
            PERFORM climb(held, troubled, at);
        ELSE
            PERFORM end_chain(held.event_id, ending, at);
        END IF;
        handled := handled + 1;
    END LOOP;
    DELETE FROM chain_nudge n
    WHERE n.event_id = ANY (wanted) AND NOT EXISTS (SELECT FROM chain c WHERE c.event_id = n.event_id);
    RETURN handled > 0;
END
$$;

-- Moves a locked chain on if its wait is over or its step has failed. After downtime that is still one step.
CREATE OR REPLACE FUNCTION climb(held chain, troubled text[], at timestamptz) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    answer_by timestamptz;
    next_step integer;
BEGIN
    IF held.due_at <= at THEN
        -- The time to answer runs from when the step went out, and not while it is held.
        SELECT CASE WHEN bool_and((reason_named(m.reason)).pauses_chain IS TRUE) THEN at
                    ELSE min(m.sent_at) END + held.waits[held.step]
        INTO answer_by FROM live_in_step(held.event_id, held.step) m;
        IF answer_by > at THEN
            UPDATE chain c SET due_at = answer_by WHERE c.event_id = held.event_id RETURNING c.* INTO held;
        END IF;
    END IF;
    IF held.due_at <= at OR NOT EXISTS (SELECT FROM live_in_step(held.event_id, held.step)) THEN
        SELECT min(k) INTO next_step FROM chain_progress m, LATERAL (VALUES (m.step), (m.joins)) own (k)
        WHERE m.event_id = held.event_id AND k > held.step AND k < last_resort_step()
          AND may_arrive(m.status, CASE WHEN m.is_released THEN m.reason ELSE 'escalation' END);
    END IF;

    IF next_step IS NOT NULL THEN
        UPDATE chain c SET step = next_step, due_at = at + held.waits[next_step] WHERE c.event_id = held.event_id;
        PERFORM release_steps(held.event_id, next_step, ARRAY(
            SELECT DISTINCT m.recipient FROM chain_message m WHERE m.event_id = held.event_id AND NOT m.is_released),
                              at);
    ELSE
        PERFORM release_steps(held.event_id, held.step, troubled, at);
        PERFORM end_chain(held.event_id, 'unanswered', at) WHERE held.due_at <= at;
    END IF;
END
$$;

-- A step's own messages and those of the people whom it brings in, as far as they may still arrive.
CREATE OR REPLACE FUNCTION live_in_step(event_id bigint, step integer) RETURNS TABLE (reason text, sent_at timestamptz)
LANGUAGE sql STABLE AS $$
    SELECT m.reason, m.sent_at FROM tidings_private.chain_progress m
    WHERE m.event_id = live_in_step.event_id AND live_in_step.step IN (m.step, nullif(m.joins, 1)) AND m.step > 0
      AND m.is_released
      AND tidings_private.may_arrive(m.status, m.reason)
$$;

-- Lets go these recipients' messages as far as the step, and the next of anyone whom nothing so far may reach.
CREATE OR REPLACE FUNCTION release_steps(event_id bigint, step integer, recipients text[], at timestamptz) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    due bigint[] := ARRAY(
        SELECT m.notification_id
        FROM (SELECT p.*, min(nullif(p.step, 0)) OVER (PARTITION BY p.recipient) AS lowest FROM chain_progress p
              WHERE p.event_id = event_id AND p.recipient = ANY (recipients) AND p.joins <= step
                AND may_arrive(p.status, CASE WHEN p.is_released THEN p.reason ELSE 'escalation' END)) m
        WHERE NOT m.is_released AND (m.step <= step OR m.step = m.lowest));
BEGIN
    IF due <> '{}' THEN
        PERFORM FROM notification n WHERE n.id = ANY (due) ORDER BY n.id FOR NO KEY UPDATE;
        UPDATE chain_message m SET is_released = true WHERE m.notification_id = ANY (due);
        UPDATE notification n SET status = 'queued', reason = NULL, detail = NULL, due_at = least(at, n.expires_at)
        WHERE n.id = ANY (due) AND n.status || '' = 'waiting';  -- not through the index of all that wait
    END IF;
END
$$;
