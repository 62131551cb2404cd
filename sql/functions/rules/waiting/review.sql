-- What the present rules say of things that wait. Each review returns the ids that another transaction had locked.

-- An event whose mute has changed goes back to the gates, which take states in turn.
CREATE OR REPLACE FUNCTION review_events(ids bigint[], at timestamptz) RETURNS bigint[]
LANGUAGE plpgsql STRICT SET search_path = tidings_private, pg_temp AS $$
DECLARE
    free bigint[] := ARRAY(SELECT e.id FROM tidings.event e WHERE e.id = ANY (ids) FOR NO KEY UPDATE SKIP LOCKED);
BEGIN
    UPDATE tidings.event e SET due_at = least(e.due_at, at)
    WHERE e.id = ANY (ARRAY(
        SELECT x.id FROM tidings.event x
        LEFT JOIN LATERAL mute_decision(x.id, x.app, x.tenant, x.type, x.expires_at, at) d ON true
        WHERE x.id = ANY (free) AND x.status || '' = 'waiting' AND x.reason <> 'step_wait'
          AND (d.status = 'discarded'
               OR x.reason = 'muted'
                  AND (d.status, d.detail, d.due_at) IS DISTINCT FROM (x.status, x.detail, x.due_at))));
    PERFORM review_steps(free, at);
    RETURN ARRAY(SELECT unnest(ids) EXCEPT SELECT unnest(free));
END
$$;

-- The checks that need no provider and no function of the app's, so they can be asked at any time. One decision for
-- each message at most, and an end before a hold. Expiry is left to whatever releases the message.
CREATE OR REPLACE FUNCTION standing_decisions(ids bigint[], at timestamptz) RETURNS decision[]
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
BEGIN
    RETURN ARRAY(
        SELECT DISTINCT ON ((checked.d).id) checked.d FROM (
            SELECT 1, send_check_10_still_wanted(ids, at) UNION ALL
            SELECT 2, send_check_12_campaign_opt_out(ids, at) WHERE EXISTS (SELECT FROM campaign_opt_out) UNION ALL
            SELECT 3, left_group(ids) UNION ALL
            SELECT 4, send_check_40_mute(ids, at) WHERE EXISTS (SELECT FROM any_mutes(at)) UNION ALL
            SELECT 5, send_check_42_quiet_hours(ids, at) WHERE EXISTS (SELECT FROM all_quiet_hours()) UNION ALL
            SELECT 6, send_check_45_campaign(ids, at) WHERE EXISTS (SELECT FROM campaign) UNION ALL
            SELECT 7, send_check_13_sequence(ids, at) WHERE EXISTS (SELECT FROM sequence_version)) checked (place, d)
        WHERE (checked.d).status <> 'failed' ORDER BY (checked.d).id, (checked.d).status, checked.place);
END
$$;

-- Waiting notifications, and items that wait for their digest.
CREATE OR REPLACE FUNCTION review_messages(ids bigint[], at timestamptz) RETURNS bigint[]
LANGUAGE plpgsql STRICT SET search_path = tidings_private, pg_temp AS $$
DECLARE
    free bigint[] := ARRAY(SELECT n.id FROM notification n WHERE n.id = ANY (ids) FOR NO KEY UPDATE SKIP LOCKED);
    notifications bigint[] := ARRAY(SELECT n.id FROM notification n
                                    WHERE n.id = ANY (free) AND n.status || '' = 'waiting');
BEGIN
    PERFORM run_apart('review_notifications', notifications, at);
    PERFORM run_apart('review_items', ARRAY(SELECT unnest(free) EXCEPT SELECT unnest(notifications)), at);
    RETURN ARRAY(SELECT unnest(ids) EXCEPT SELECT unnest(free));
END
$$;

-- Any may be ended. Only a wait that a rule set is timed again: a retry keeps its time, and a line its order.
CREATE OR REPLACE FUNCTION review_notifications(ids bigint[], at timestamptz) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    decisions decision[] := standing_decisions(ids, at);
    held bigint[] := ARRAY(SELECT n.id FROM notification n
                           WHERE n.id = ANY (ids) AND n.due_at + '0' > at
                             AND n.reason || '' IN ('muted', 'quiet_hours', 'campaign_paused'));
BEGIN
    PERFORM apply_decisions(ARRAY(
        SELECT d FROM unnest(decisions) d, LATERAL (SELECT * FROM notification x WHERE x.id = d.id OFFSET 0) n
        WHERE d.status = 'discarded'
           OR d.id = ANY (held) AND (d.reason, least(d.due_at, n.expires_at)) <> (n.reason, n.due_at)));
    UPDATE notification n SET due_at = at
    WHERE n.id = ANY (ARRAY(
        (SELECT unnest(held) EXCEPT SELECT d.id FROM unnest(decisions) d)
        UNION ALL
        SELECT steps_without_address(held)
        UNION ALL
        SELECT x.id FROM notification x
        WHERE x.id = ANY (ids) AND x.reason || '' = 'no_provider' AND x.due_at + '0' > at
          AND EXISTS (SELECT FROM provider p WHERE p.channel = x.channel AND p.enabled)));
    PERFORM retime_lone_emails(ids, at), retime_unread_waits(ids, at);
END
$$;

-- Moves waits that a rule set. A message's 72 hours count from the end of its wait.
CREATE OR REPLACE FUNCTION retime_waits(waits decision[]) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    UPDATE notification n
    SET due_at = least(w.due_at, e.expires_at), detail = w.detail,
        expires_at = coalesce(e.expires_at, w.due_at + default_lifetime())
    FROM unnest(waits) w, tidings.event e
    WHERE n.id = w.id AND e.id = n.event_id AND w.due_at <> n.due_at;
END
$$;

-- A chain must not wait for a step that has nowhere to go, so these face the checks before sending now. Any other
-- message keeps its time, since there may be a new address by then.
CREATE OR REPLACE FUNCTION steps_without_address(ids bigint[]) RETURNS SETOF bigint
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT n.id FROM notification n
    WHERE n.id = ANY (ids) AND n.variables ? 'chain_place' AND n.contact_id IS NOT NULL
      AND (NOT EXISTS (SELECT FROM contact c
                       WHERE c.recipient_id = n.recipient_id AND c.id = n.contact_id AND c.status = 'active' OFFSET 0)
           OR EXISTS (SELECT FROM address_bar(n.channel, n.address, n.class, NULL)));
END
$$;
