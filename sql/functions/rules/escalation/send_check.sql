-- The chain alone says when a step goes, whatever queued it.
CREATE OR REPLACE FUNCTION send_check_15_chain(ids bigint[], at timestamptz) RETURNS SETOF decision
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN QUERY
    SELECT m.notification_id, CASE WHEN kind.awaits_step THEN 'waiting' ELSE 'discarded' END, stop.reason,
           CASE WHEN kind.awaits_step AND m.is_failing THEN 'step ' || nullif(m.step, last_resort_step()) END,
           greatest(CASE WHEN NOT m.is_released THEN c.due_at END, at + interval '5 seconds'), NULL::bigint
    FROM chain_message m
    CROSS JOIN LATERAL (
        SELECT x.due_at, CASE
            WHEN x.status <> 'unanswered' THEN x.status
            WHEN x.acknowledged_at IS NOT NULL THEN 'acknowledged'
            ELSE coalesce((SELECT 'open' FROM chain_nudge n WHERE n.event_id = x.event_id AND n.ends_as = 'open'
                           LIMIT 1), x.status) END AS status
        FROM chain x WHERE x.event_id = m.event_id OFFSET 0) c
    CROSS JOIN LATERAL (SELECT CASE
        WHEN c.status NOT IN ('open', 'unanswered') AND NOT m.is_first THEN c.status
        WHEN NOT m.is_released AND c.status = 'unanswered' THEN 'not_needed'
        WHEN NOT m.is_released OR m.is_failing AND NOT m.is_first AND c.status = 'open'
                                  AND m.notification_id IN (SELECT behind_a_retry(ids))
            THEN CASE WHEN m.step = last_resort_step() THEN 'last_resort' ELSE 'escalation' END
        ELSE (SELECT 'voice_not_allowed' FROM notification n
              WHERE n.id = m.notification_id AND n.channel = 'voice' AND NOT may_call(n.recipient_id, n.app))
    END AS reason OFFSET 0) stop
    CROSS JOIN LATERAL (SELECT (reason_named(stop.reason)).awaits_step) kind
    WHERE m.notification_id = ANY (ids) AND stop.reason IS NOT NULL;
END
$$;

-- The failing messages that must wait for the outcome of an earlier failing step: that step is being tried just now,
-- or has been sent and its chain has yet to hear. One that no worker has ever tried holds up only its own channel.
CREATE OR REPLACE FUNCTION behind_a_retry(ids bigint[]) RETURNS SETOF bigint
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT later.id
    FROM (SELECT m.event_id, m.channel, m.step, array_agg(m.notification_id) AS ids FROM chain_progress m
          WHERE m.notification_id = ANY (behind_a_retry.ids) AND m.is_failing AND m.step > 1 GROUP BY 1, 2, 3) alike,
         unnest(alike.ids) later (id)
    WHERE EXISTS (SELECT FROM chain_progress e
                  WHERE e.event_id = alike.event_id AND e.is_failing AND e.step > 0 AND e.step < alike.step
                    AND (e.is_sent OR e.status = 'queued' AND (e.channel = alike.channel OR e.attempts > 0))
                    AND wait_end(e.event_id, e.step) IS NULL OFFSET 0);
END
$$;
