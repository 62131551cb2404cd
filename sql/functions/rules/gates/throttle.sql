-- The candidates that are still to be sent and that a throttle covers. Each secret is news, and so
-- is an event that passed the state gate.
CREATE OR REPLACE FUNCTION under_throttle(event_ids bigint[], candidates candidate[])
RETURNS TABLE (id bigint, event_id bigint, recipient text, recipient_id bigint, key bytea, rank smallint,
               period interval)
LANGUAGE sql STABLE AS $$
    SELECT c.id, c.event_id, c.recipient, coalesce(c.recipient_id, 0),
           CASE WHEN c.recipient_id IS NULL THEN sha256(c.key || textsend(c.recipient)) ELSE c.key END, c.rank,
           chosen.period
    FROM (
        -- A full join is always hashed, however few rows the planner expects.
        SELECT c.id, c.event_id, c.app, c.category, c.recipient, c.recipient_id, c.status,
               rule.key, rule.rank, rule.period, rule.can_lengthen
        FROM unnest(under_throttle.candidates) c FULL JOIN (
            SELECT e.id, tidings_private.urgency_rank(kind.urgency) AS rank,
                   kind.throttle AS period,
                   kind.is_lengthened AND kind.urgency <> 'critical' AS can_lengthen,
                   -- Summaries are throttled apart from what they sum up, and overdue events and steps from the rest.
                   tidings_private.hashed(
                       ARRAY[tidings_private.key_space(e.app, e.tenant), e.category, kind.own_type,
                             sign(e.repeats)::text]
                       || tidings_private.content_key(e.dedup_key, e.type, e.data, e.attachments)
                       || CASE WHEN e.run_id IS NOT NULL THEN ARRAY[e.type, e.step::text] END
                       || tidings_private.actor_key(CASE WHEN e.dedup_key IS NULL THEN e.actor END)
                       || CASE WHEN tidings_private.is_overdue(e, tidings_private.clock())
                               THEN ARRAY['overdue'] END) AS key
            FROM tidings_private.gate_rules(under_throttle.event_ids) kind JOIN tidings.event e ON e.id = ANY (kind.ids)
            WHERE (kind.throttle > '0' OR kind.is_lengthened) AND e.state IS NULL AND NOT e.has_secrets
        ) rule ON rule.id = c.event_id OFFSET 0) c
    CROSS JOIN LATERAL (SELECT greatest(c.period, CASE WHEN c.can_lengthen THEN (
        SELECT own.period FROM tidings_private.recipient_throttle own
        WHERE own.recipient_id = c.recipient_id AND own.app = c.app
          AND own.category = c.category) END) AS period) chosen
    WHERE c.key IS NOT NULL AND c.status NOT IN ('discarded', 'failed') AND chosen.period > '0'
$$;

-- An event passes if it is more urgent than all that the recipient got in the window, this batch included.
CREATE OR REPLACE FUNCTION recipient_gate_45_throttle(event_ids bigint[], candidates candidate[], at timestamptz)
RETURNS SETOF candidate_decision
LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
BEGIN
    RETURN QUERY
    SELECT judged.id, 'discarded', 'throttled', NULL, NULL::timestamptz, NULL, NULL
    FROM (SELECT c.id, c.event_id, c.recipient, c.rank, greatest(
              max(c.rank) OVER (PARTITION BY c.recipient_id, c.key ORDER BY c.event_id
                                RANGE BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING),
              (SELECT k.rank FROM throttle_key k
               WHERE k.recipient_id = c.recipient_id AND k.key = c.key
                 AND least(k.until, k.passed_at + c.period) > at
                 AND NOT is_of_earlier_namesake(k.event_id, c.event_id)
                 AND NOT never_arrived(k.event_id, c.recipient) AND NOT cannot_arrive(k.event_id, at))) AS heard
          FROM under_throttle(event_ids, candidates) c) judged
    WHERE judged.rank <= judged.heard AND judged.event_id <> ALL ((SELECT louder_switches(event_ids))::bigint[])
      -- Whoever got a message also gets its count.
      AND (judged.event_id, judged.recipient) NOT IN (
          SELECT summary.id,
                 coalesce(CASE WHEN n.relation = 'address' THEN n.channel || ':' || n.address END, n.recipient)
          FROM tidings.event summary
          JOIN notification n ON n.event_id = summary.summary_of AND n.status <> 'discarded'
          WHERE summary.id = ANY (event_ids) AND summary.summary_of IS NOT NULL);
END
$$;

CREATE OR REPLACE FUNCTION recipient_record_45_throttle(event_ids bigint[], candidates candidate[], at timestamptz)
RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO throttle_key (recipient_id, key, event_id, rank, passed_at, until)
    SELECT DISTINCT ON (c.recipient_id, c.key) c.recipient_id, c.key, c.event_id, c.rank, at, at + c.period
    FROM under_throttle(event_ids, candidates) c
    ORDER BY c.recipient_id, c.key, c.event_id DESC
    ON CONFLICT (recipient_id, key) DO UPDATE
        SET event_id = excluded.event_id, rank = excluded.rank, passed_at = excluded.passed_at,
            until = excluded.until;
END
$$;

CREATE OR REPLACE FUNCTION purge_60_throttle_keys(who traces) RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp
AS $$ DELETE FROM throttle_key k WHERE k.recipient_id = who.recipient_id $$;

CREATE OR REPLACE FUNCTION export_60_throttles(recipient_id bigint) RETURNS jsonb
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT jsonb_build_object('throttles', coalesce(jsonb_agg(jsonb_build_object(
        'app', t.app, 'category', t.category, 'throttle', throttle_text(t.period)) ORDER BY t.app, t.category), '[]'))
    FROM recipient_throttle t WHERE t.recipient_id = export_60_throttles.recipient_id
$$;
