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
    held bigint[] := ARRAY(SELECT c.event_id FROM chain c WHERE c.status = 'open' AND c.due_at <= at
                           ORDER BY c.due_at LIMIT 250 FOR NO KEY UPDATE SKIP LOCKED);
    has_due boolean := held <> '{}';
    nudges chain_nudge[];
    ended record;
    climbing bigint[];
BEGIN
    IF EXISTS (SELECT FROM chain_nudge) THEN
        held := held || ARRAY(
            SELECT n.event_id FROM chain_nudge n,
                 LATERAL (SELECT FROM chain c WHERE c.event_id = n.event_id FOR NO KEY UPDATE SKIP LOCKED) locked
            LIMIT 250);
        DELETE FROM chain_nudge n
        WHERE n.event_id = ANY (ARRAY(SELECT x.event_id FROM chain_nudge x LIMIT 250))
          AND NOT EXISTS (SELECT FROM chain c WHERE c.event_id = n.event_id OFFSET 0);
    END IF;
    IF held = '{}' THEN
        RETURN false;
    END IF;
    WITH heard AS (DELETE FROM chain_nudge n WHERE n.event_id = ANY (held) RETURNING n AS nudge)
    SELECT array_agg(heard.nudge) INTO nudges FROM heard;

    FOR ended IN
        SELECT coalesce(nullif(c.status, 'open'), told.ends_as,
                        (SELECT 'cancelled' FROM tidings.event e
                         WHERE e.id = c.event_id AND e.cancelled_at IS NOT NULL)) AS ending,
               array_agg(c.event_id) AS event_ids
        FROM (SELECT x.event_id, min(x.ends_as) AS ends_as
              FROM (SELECT n.event_id, n.ends_as FROM unnest(nudges) n UNION ALL SELECT unnest(held), NULL) x
              GROUP BY x.event_id) told,
             LATERAL (SELECT * FROM chain x WHERE x.event_id = told.event_id OFFSET 0) c
        GROUP BY 1
    LOOP
        IF ended.ending IS NULL THEN
            climbing := ended.event_ids;
        ELSE
            PERFORM end_chains(ended.event_ids, ended.ending, at);
        END IF;
    END LOOP;
    PERFORM climb(climbing, nudges, at) WHERE climbing IS NOT NULL;
    -- A nudge that was put back waits for a lock, and is no reason to hurry.
    RETURN has_due OR NOT EXISTS (SELECT FROM chain_nudge n WHERE n.event_id = ANY (climbing));
END
$$;

-- Moves each locked chain on if its wait is over or its step has failed. After downtime that is still one step.
CREATE OR REPLACE FUNCTION climb(event_ids bigint[], nudges chain_nudge[], at timestamptz) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    moved bigint[];
    unanswered bigint[];
BEGIN
    -- The time to answer runs from when the step went out, and not while it is held.
    UPDATE chain c SET due_at = later.answer_by
    FROM (SELECT x.event_id,
                 (SELECT CASE WHEN bool_and((reason_named(m.reason)).pauses_chain IS TRUE) THEN at
                              -- A time in the future was written before the clock was set back.
                              ELSE min(m.sent_at) FILTER (WHERE m.sent_at < at + interval '1 minute') END
                  FROM live_in_step(x.event_id, x.step) m) + x.waits[x.step] AS answer_by
          FROM chain x WHERE x.event_id = ANY (event_ids) AND x.due_at <= at OFFSET 0) later
    WHERE c.event_id = later.event_id AND later.answer_by > at;

    WITH stepped AS (
        UPDATE chain c SET step = next.step, due_at = at + c.waits[next.step]
        FROM (SELECT x.event_id,
                     (SELECT min(k) FROM chain_progress m, LATERAL (VALUES (m.step), (m.joins)) own (k)
                      WHERE m.event_id = x.event_id AND k > x.step AND k < last_resort_step()
                        AND may_arrive(m.status, CASE WHEN m.is_released THEN m.reason ELSE 'escalation' END)) AS step
              FROM chain x
              WHERE x.event_id = ANY (event_ids)
                AND (x.due_at <= at OR NOT EXISTS (SELECT FROM live_in_step(x.event_id, x.step))) OFFSET 0) next
        WHERE c.event_id = next.event_id AND next.step IS NOT NULL RETURNING c.event_id)
    SELECT coalesce(array_agg(stepped.event_id), '{}') INTO moved FROM stepped;

    PERFORM release_steps(array_agg(who.event_id), array_agg(who.recipient), at)
    FROM (SELECT m.event_id, m.recipient FROM chain_message m WHERE m.event_id = ANY (moved) AND NOT m.is_released
          UNION
          SELECT n.event_id, n.recipient FROM unnest(nudges) n WHERE n.event_id = ANY (event_ids)) who;

    unanswered := ARRAY(SELECT c.event_id FROM chain c WHERE c.event_id = ANY (event_ids) AND c.due_at <= at
                        EXCEPT SELECT unnest(moved));
    PERFORM end_chains(unanswered, 'unanswered', at) WHERE unanswered <> '{}';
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

-- For each pair of a chain and a recipient, lets go their messages as far as the chain's step, or their next if
-- nothing so far may reach them. One that another transaction has locked is left for the next tick.
CREATE OR REPLACE FUNCTION release_steps(event_ids bigint[], recipients text[], at timestamptz) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    due bigint[] := ARRAY(
        SELECT m.notification_id
        FROM unnest(event_ids, recipients) who (event_id, recipient),
             LATERAL (SELECT x.step FROM chain x WHERE x.event_id = who.event_id OFFSET 0) c,
             LATERAL (SELECT p.*, min(nullif(p.step, 0)) OVER () AS lowest FROM chain_progress p
                      WHERE p.event_id = who.event_id AND p.recipient = who.recipient AND p.joins <= c.step
                        AND may_arrive(p.status, CASE WHEN p.is_released THEN p.reason ELSE 'escalation' END)) m
        WHERE (NOT m.is_released OR m.reason IN ('escalation', 'last_resort'))
          AND (m.step <= c.step OR m.step = m.lowest));
    free bigint[];
BEGIN
    IF due <> '{}' THEN
        free := ARRAY(SELECT n.id FROM notification n WHERE n.id = ANY (due) FOR NO KEY UPDATE SKIP LOCKED);
        UPDATE chain_message m SET is_released = true WHERE m.notification_id = ANY (due);
        UPDATE notification n SET status = 'queued', reason = NULL, detail = NULL, due_at = least(at, n.expires_at)
        WHERE n.id = ANY (free) AND n.status || '' = 'waiting';  -- not through the index of all that wait
        INSERT INTO chain_nudge (event_id, recipient)
        SELECT DISTINCT m.event_id, m.recipient FROM chain_message m
        WHERE m.notification_id = ANY (ARRAY(SELECT unnest(due) EXCEPT SELECT unnest(free)));
    END IF;
END
$$;
