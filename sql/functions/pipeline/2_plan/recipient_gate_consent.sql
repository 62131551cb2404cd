-- The guard would catch these too, but the mode must know which contacts are left to choose from.
CREATE OR REPLACE FUNCTION recipient_gate_40_consent(event_ids bigint[], candidates candidate[], at timestamptz)
RETURNS SETOF candidate_decision
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF EXISTS (
        SELECT FROM (SELECT DISTINCT e.app, e.category FROM tidings.event e WHERE e.id = ANY (event_ids) OFFSET 0) kind
        WHERE has_preferences(kind.app, kind.category)) THEN
        RETURN QUERY
        SELECT c.id, 'discarded', r.reason, NULL, NULL::timestamptz, NULL, NULL
        FROM unnest(candidates) c,
             refusal(c.recipient_id, c.app, c.category, c.channel, c.event_id, c.relation, c.address) r
        WHERE c.status = 'queued' AND (
            c.recipient_id IS NULL
            OR c.recipient_id IN (SELECT choosers_among(ARRAY(SELECT x.recipient_id FROM unnest(candidates) x))));
    END IF;
END
$$;
