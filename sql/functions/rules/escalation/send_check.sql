-- The chain alone says when a step goes, whatever queued it.
CREATE OR REPLACE FUNCTION send_check_15_chain(ids bigint[], at timestamptz) RETURNS SETOF decision
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp SET enable_seqscan = off SET jit = off AS $$
BEGIN
    IF EXISTS (SELECT FROM chain) THEN
        RETURN QUERY
        SELECT m.notification_id,
               CASE WHEN (reason_named(stop.reason)).awaits_step THEN 'waiting' ELSE 'discarded' END,
               stop.reason, NULL, greatest(c.due_at, at + interval '5 seconds'), NULL::bigint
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
