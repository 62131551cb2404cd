CREATE OR REPLACE FUNCTION has_critical_consent(recipient_id bigint, app text) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp SET enable_seqscan = off SET jit = off AS $$
#variable_conflict use_variable
BEGIN
    RETURN EXISTS (SELECT FROM critical_consent c WHERE c.recipient_id = recipient_id AND c.app = app);
END
$$;

-- A bare number has nobody to ask: whoever configured it has answered for it.
CREATE OR REPLACE FUNCTION may_call(recipient_id bigint, app text) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
BEGIN
    RETURN (SELECT s.enabled FROM voice_switch s)
       AND (recipient_id IS NULL
            OR EXISTS (SELECT FROM voice_consent c WHERE c.recipient_id = recipient_id AND c.app = app));
END
$$;

-- Overrides a preference and the category's channels, but needs a relation. It goes at once, unless it
-- is allowed anyway and the chain has a step for it.
CREATE OR REPLACE FUNCTION recipient_gate_42_strong_contact(event_ids bigint[], candidates candidate[], at timestamptz)
RETURNS SETOF candidate_decision
LANGUAGE plpgsql STABLE AS $$
DECLARE
    critical jsonb;
BEGIN
    SELECT jsonb_object_agg(r.event_id, jsonb_build_object(
               'channel', r.strong_channel,
               'is_outside', r.strong_channel <> ALL (
                   coalesce(r.channels, ARRAY(SELECT c.name FROM channel c WHERE c.in_all_channels))),
               'has_step', EXISTS (SELECT FROM event_chain_rule(r.event_id) rule, unnest(rule.steps) s
                                   WHERE r.strong_channel = ANY (s.channels))))
    INTO critical FROM event_rule r WHERE r.event_id = ANY (event_ids) AND r.strong_channel IS NOT NULL;
    RETURN QUERY
    SELECT c.id, 'queued', NULL, NULL, NULL::timestamptz, CASE WHEN strong.overrides THEN 'critical_consent' END,
           CASE WHEN strong.overrides OR c.mode = 'fixed' OR NOT (c.rule -> 'has_step')::boolean THEN 'parallel' END
    FROM (SELECT x.*, critical -> x.event_id::text AS rule,
                 bool_or(x.status = 'queued' OR is_chosen_refusal(x.reason))
                     OVER (PARTITION BY x.event_id, x.recipient_id) AS is_related
          FROM unnest(candidates) x WHERE critical ? x.event_id::text) c
    CROSS JOIN LATERAL (SELECT c.status <> 'queued' OR (c.rule -> 'is_outside')::boolean AS overrides) strong
    WHERE critical IS NOT NULL AND c.channel = c.rule ->> 'channel' AND c.contact_id IS NOT NULL AND c.is_related
      AND c.reason IS DISTINCT FROM 'voice_not_allowed' AND has_critical_consent(c.recipient_id, c.app);
END
$$;
