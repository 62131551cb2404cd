-- For the steps among some events: the first of these that applies.
CREATE OR REPLACE FUNCTION event_gate_14_sequence(event_ids bigint[], at timestamptz) RETURNS SETOF decision
LANGUAGE plpgsql STABLE SET enable_seqscan = off
SET enable_bitmapscan = off SET enable_memoize = off SET jit = off AS $$
BEGIN
    RETURN QUERY
    SELECT e.id, d.status, d.reason, d.detail, d.due_at, NULL::bigint
    FROM tidings.event e,
    LATERAL (SELECT x AS r, (SELECT v.steps FROM sequence_version v WHERE v.id = x.version_id) AS steps
             FROM sequence_run x WHERE x.id = e.run_id OFFSET 0) own,
    wait_began_at(own.r, own.steps[e.step], at) began,
    LATERAL (SELECT * FROM step_timing(own.r, own.steps, e.step, began.since, e.data) OFFSET 0) timing,
    LATERAL (
        SELECT 'discarded', ended.reason, ended.detail, NULL::timestamptz FROM end_of_run(own.r, at) ended
        UNION ALL
        SELECT 'waiting', 'step_wait', NULL, timing.due_at WHERE timing.due_at > at AND e.id = latest_step_id(own.r)
        UNION ALL
        -- A step with no time of its own goes with the one before it.
        SELECT 'discarded', 'step_overdue', NULL, NULL
        WHERE timing.overdue_at <= at OR NOT has_own_time(own.steps[e.step]) AND (
            SELECT x.reason = 'step_overdue' FROM tidings.event x WHERE x.id = (own.r).step_events[e.step - 1])
        UNION ALL
        SELECT CASE m.action WHEN 'hold' THEN 'waiting' ELSE 'discarded' END,
               CASE m.action WHEN 'hold' THEN 'sequence_held' ELSE 'muted' END, m.detail,
               CASE m.action WHEN 'hold' THEN coalesce(m.until, at + interval '1 day') END
        FROM mute_on(e.app, e.tenant, e.type, at, (own.r).type) m
        WHERE EXISTS (SELECT FROM mute) AND EXISTS (SELECT FROM mute_on(e.app, e.tenant, (own.r).type, at))
        UNION ALL
        SELECT 'waiting', 'sequence_held', 'its campaign is paused', k.expires_at FROM campaign k
        WHERE e.campaign_id IS NOT NULL AND k.id = e.campaign_id AND k.status = 'paused'
        LIMIT 1) d (status, reason, detail, due_at)
    WHERE e.id = ANY (event_ids) AND e.run_id IS NOT NULL;
END
$$;

-- Judges waiting steps again, after a cause has changed. Returns those that another transaction had locked.
CREATE OR REPLACE FUNCTION review_steps(event_ids bigint[], at timestamptz) RETURNS bigint[]
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    waiting bigint[] := ARRAY(SELECT e.id FROM tidings.event e
                              WHERE e.id = ANY (event_ids) AND e.status || '' = 'waiting' AND e.run_id IS NOT NULL);
    free bigint[] := ARRAY(SELECT e.id FROM tidings.event e WHERE e.id = ANY (waiting) AND e.status || '' = 'waiting'
                           FOR NO KEY UPDATE SKIP LOCKED);
    decisions decision[];
BEGIN
    IF free <> '{}' THEN
        -- Whatever else holds a step keeps it, unless its run has ended.
        decisions := ARRAY(
            SELECT CASE WHEN d.id IS NULL THEN new_decision(id, 'waiting', 'step_wait', NULL, at) ELSE d END
            FROM unnest(free) own (id) FULL JOIN event_gate_14_sequence(free, at) d USING (id)
            WHERE (SELECT d.reason IN ('sequence_ended', 'cancelled')
                          OR e.reason IN ('step_wait', 'sequence_held')
                             AND CASE WHEN d.id IS NULL THEN e.due_at > at
                                      ELSE (d.reason, d.due_at) IS DISTINCT FROM (e.reason, e.due_at) END
                   FROM tidings.event e WHERE e.id = own.id));
        PERFORM stop_events(decisions, at);
    END IF;
    RETURN ARRAY(SELECT unnest(waiting) EXCEPT SELECT unnest(free));
END
$$;

-- Returns the recipients that have a step which another transaction had locked.
CREATE OR REPLACE FUNCTION review_steps_for(recipient_ids bigint[], at timestamptz) RETURNS bigint[]
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    missed bigint[];
BEGIN
    IF NOT EXISTS (SELECT FROM sequence_version) THEN
        RETURN '{}'::bigint[];
    END IF;
    missed := review_steps(ARRAY(SELECT latest_step_id(r) FROM recipient who, runs_of('user:' || who.external_id) r
                                 WHERE who.id = ANY (recipient_ids) AND r.recipient_id = who.id), at);
    RETURN ARRAY(SELECT r.recipient_id FROM tidings.event e JOIN sequence_run r ON r.id = e.run_id
                 WHERE e.id = ANY (missed));
END
$$;
