-- Gives the candidates of each escalating event their steps and times.
CREATE OR REPLACE FUNCTION in_chains(candidates candidate[], further jsonb) RETURNS candidate[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF further IS NULL
        AND NOT EXISTS (SELECT FROM (SELECT unnest(candidates) AS c) x WHERE (x.c).mode = 'escalation') THEN
        RETURN candidates;
    END IF;
    RETURN ARRAY(
        SELECT ROW(row_number() OVER (ORDER BY c.event_id, c.step, c.id), c.event_id, c.app, c.category, c.recipient,
                   c.recipient_id, c.contact_id, c.channel, c.address, c.relation, c.mode, c.status, c.reason, c.detail,
                   c.due_at, c.step, c.joins)::candidate
        FROM (SELECT CASE WHEN bool_or(x.mode = 'escalation') OR further ? x.event_id::text
                          THEN chained(x.event_id, array_agg(x), further -> x.event_id::text)
                          ELSE array_agg(x) END AS members
              FROM unnest(candidates) x GROUP BY x.event_id) event, unnest(event.members) c);
END
$$;

CREATE OR REPLACE FUNCTION chained(event_id bigint, members candidate[], further jsonb) RETURNS candidate[]
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
DECLARE
    rule record;
BEGIN
    SELECT * INTO rule FROM event_chain_rule(event_id);
    -- What a throttle keeps from everyone named is not news to pass up the chain.
    IF (SELECT bool_or(c.reason = 'throttled') AND NOT bool_or(c.status IN ('queued', 'waiting'))
        FROM unnest(members) c WHERE (further ? c.recipient) IS NOT TRUE) THEN
        RETURN ARRAY(SELECT c FROM unnest(members) c WHERE (further ? c.recipient) IS NOT TRUE);
    END IF;
    RETURN ARRAY(SELECT c FROM unnest(members) c
                 WHERE c.status = 'discarded' OR c.relation = 'endpoint'
                    OR c.status = 'digested' AND (further ? c.recipient) IS NOT TRUE)
        -- The chain might never have come to them, so their digest does not list it.
        || ARRAY(SELECT (c.id, c.event_id, c.app, c.category, c.recipient, c.recipient_id, c.contact_id, c.channel,
                         c.address, c.relation, c.mode, 'discarded', 'prefers_digest', NULL, c.due_at, NULL,
                         NULL)::candidate
                 FROM unnest(members) c WHERE c.status = 'digested' AND further ? c.recipient)
        || timed(placed_on_steps(members, rule.steps, further), rule.waits, rule.is_recovery);
END
$$;

-- A candidate appears once for each step that names its channel. Without one, a channel that only keeps
-- a record goes beside the steps, and any other is a last resort.
CREATE OR REPLACE FUNCTION placed_on_steps(members candidate[], steps chain_step[], further jsonb) RETURNS candidate[]
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
BEGIN
    RETURN ARRAY(
        SELECT (c.id, c.event_id, c.app, c.category, c.recipient, c.recipient_id, c.contact_id, c.channel, c.address,
                c.relation, c.mode, c.status, c.reason, c.detail, c.due_at,
                coalesce(s.ordinality,
                         CASE WHEN c.mode <> 'escalation' OR c.address IS NULL THEN 0 ELSE last_resort_step() END),
                who.joins)::candidate
        FROM unnest(members) c
        CROSS JOIN LATERAL (SELECT coalesce((further -> c.recipient)::integer, 1) AS joins) who
        LEFT JOIN unnest(steps) WITH ORDINALITY s
            ON c.mode = 'escalation' AND c.channel = ANY (s.channels) AND s.ordinality >= who.joins
        WHERE c.status IN ('queued', 'waiting') AND c.relation <> 'endpoint');
END
$$;

-- When each goes if nobody answers and nothing fails. A step with nobody in it takes no time, and a
-- recipient's lowest step goes as soon as they are brought in. A recovery has only what goes at once.
CREATE OR REPLACE FUNCTION timed(placed candidate[], waits interval[], is_recovery boolean) RETURNS candidate[]
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
DECLARE
    taken integer[] := steps_taken(placed);
    start timestamptz := (SELECT min(c.due_at) FROM unnest(placed) c WHERE c.joins <= taken[1]);
BEGIN
    RETURN ARRAY(
        SELECT (c.id, c.event_id, c.app, c.category, c.recipient, c.recipient_id, c.contact_id, c.channel, c.address,
                c.relation, c.mode, CASE WHEN c.goes_at > taken[1] THEN 'waiting' ELSE c.status END,
                CASE WHEN c.goes_at = last_resort_step() THEN 'last_resort' WHEN c.goes_at > taken[1] THEN 'escalation'
                     ELSE c.reason END,
                CASE WHEN c.goes_at > taken[1] THEN 'step ' || nullif(c.goes_at, last_resort_step()) ELSE c.detail END,
                greatest(c.due_at, start + (SELECT sum(waits[k]) FROM unnest(taken) k WHERE k < c.goes_at)),
                CASE WHEN NOT is_recovery THEN c.step END, CASE WHEN NOT is_recovery THEN c.joins END)::candidate
        FROM (SELECT p.*, CASE WHEN p.step = 0 OR p.step = min(nullif(p.step, 0)) OVER (PARTITION BY p.recipient)
                               THEN p.joins ELSE p.step END AS goes_at
              FROM unnest(placed) p) c
        WHERE NOT is_recovery OR c.goes_at <= taken[1]);
END
$$;

-- The steps that have someone in them, in order. Never empty. One chunk of a large audience cannot tell
-- that the first step has nobody.
CREATE OR REPLACE FUNCTION steps_taken(placed candidate[]) RETURNS integer[]
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
BEGIN
    RETURN (SELECT coalesce(array_agg(DISTINCT k ORDER BY k), '{1}')
            FROM (SELECT unnest(ARRAY[c.step, nullif(c.joins, 1)]) FROM unnest(placed) c
                  UNION ALL
                  SELECT 1 WHERE is_in_chunks(placed[1].event_id)) own (k)
            WHERE k > 0 AND k < last_resort_step());
END
$$;

CREATE OR REPLACE FUNCTION is_in_chunks(event_id bigint) RETURNS boolean
LANGUAGE sql STABLE
AS $$ SELECT EXISTS (SELECT FROM tidings_private.fanout f WHERE f.event_id = is_in_chunks.event_id) $$;
