-- One candidate for each recipient of each start, whose status is started if a run begins.
CREATE OR REPLACE FUNCTION decide_starts(audiences audience[], at timestamptz) RETURNS candidate[]
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    candidates candidate[] := candidates_for(audiences, at);
    -- Each step faces the recipient gates in its time. These starts choose their audience, so they face them too.
    choosers bigint[] := ARRAY(SELECT e.id FROM tidings.event e
                               WHERE e.id = ANY (ARRAY(SELECT a.event_id FROM unnest(audiences) a))
                                 AND num_nonnulls(e.campaign_id, e.relation) > 0);
BEGIN
    IF choosers <> '{}' THEN
        candidates := run_recipient_gate_steps(
                          choosers, ARRAY(SELECT c FROM unnest(candidates) c WHERE c.event_id = ANY (choosers)), at,
                          features_of(choosers, at))
                      || ARRAY(SELECT c FROM unnest(candidates) c WHERE c.event_id <> ALL (choosers));
    END IF;
    RETURN ARRAY(
        SELECT (c.id, c.event_id, c.app, c.category, c.recipient, c.recipient_id, NULL, NULL,
                CASE WHEN c.relation = 'address' THEN c.address END, c.relation, c.mode,
                CASE c.outcome WHEN 'sequence_started' THEN 'started' WHEN 'expired' THEN 'failed' ELSE 'discarded' END,
                c.outcome, c.outcome_detail, at, NULL, NULL)::candidate
        FROM (SELECT one.*, stop.detail AS outcome_detail,
                     coalesce(stop.reason, CASE WHEN row_number() OVER same_run = 1 THEN 'sequence_started'
                                                ELSE 'sequence_running' END) AS outcome
              FROM (SELECT DISTINCT ON (x.event_id, x.recipient, x.relation = 'address') x.*
                    FROM unnest(candidates) x
                    ORDER BY x.event_id, x.recipient, x.relation = 'address', x.status = 'discarded', x.id) one
              CROSS JOIN LATERAL (SELECT x.tenant, x.type, x.dedup_key, x.expires_at, v.ends_on,
                                         v.steps = '{}' AS is_silent
                                  FROM tidings.event x, sequence_started_by(x) v WHERE x.id = one.event_id OFFSET 0) e
              CROSS JOIN LATERAL (SELECT comparable_name(given) AS name, run_subject(e.dedup_key, given) AS subject
                                  FROM name_in_run(one.relation = 'address', one.recipient) given OFFSET 0) named
              LEFT JOIN LATERAL (
                  SELECT 'no_message' AS reason, NULL AS detail WHERE e.is_silent
                  UNION ALL
                  -- They may have a contact by the time of a later step.
                  SELECT one.reason, one.detail
                  WHERE one.status = 'discarded' AND (one.event_id = ANY (choosers) OR one.reason NOT IN (
                      'no_contact', 'channel_not_allowed', 'above_urgency', 'voice_not_allowed'))
                  UNION ALL
                  SELECT 'expired', 'expired before it could start' WHERE e.expires_at <= at
                  UNION ALL
                  SELECT 'sequence_ended', g.detail
                  FROM ending_event(one.app, e.tenant, named.subject, one.event_id, e.ends_on, at) g
                  UNION ALL
                  SELECT 'sequence_running', format('since event %s', r.event_id) FROM runs_of(named.name) r
                  WHERE r.subject = named.subject AND r.app || '' = one.app AND r.type = e.type
                    AND same_tenant(r.tenant, e.tenant) AND EXISTS (SELECT FROM step_to_come(r))
                    AND NOT EXISTS (SELECT FROM end_of_run(r, at))
                  LIMIT 1) stop ON true
              WINDOW same_run AS (PARTITION BY one.app, e.tenant, e.type, named.name, named.subject, stop.reason
                                  ORDER BY one.event_id)) c
        ORDER BY c.id);
END
$$;

-- Returns the events of their first steps.
CREATE OR REPLACE FUNCTION begin_runs(starts candidate[], at timestamptz) RETURNS bigint[]
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    run_ids bigint[];
BEGIN
    WITH begun AS (
        INSERT INTO sequence_run (event_id, recipient_id, campaign_id, since, version_id, is_subscriber, app, tenant,
                                  type, recipient, subject)
        SELECT c.event_id, c.recipient_id, e.campaign_id, at, e.version_id, c.relation = 'subscription', c.app,
               e.tenant, e.type, name, run_subject(e.dedup_key, name)
        FROM unnest(starts) c, name_in_run(c.relation = 'address', c.recipient) name,
        LATERAL (SELECT x.campaign_id, x.tenant, x.type, x.dedup_key, v.id AS version_id
                 FROM tidings.event x, sequence_started_by(x) v WHERE x.id = c.event_id OFFSET 0) e
        WHERE c.status = 'started'
        RETURNING id)
    SELECT array_agg(b.id) INTO run_ids FROM begun b;
    RETURN add_steps(run_ids, at);
END
$$;

-- Someone whom a sequence reached as a subscriber gets its steps in that category only while they are one.
CREATE OR REPLACE FUNCTION relation_of_step(app text, run_id bigint, send text) RETURNS text
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT 'subscription' FROM sequence_run r JOIN tidings.event e ON e.id = r.event_id, event_type t
    WHERE r.id = relation_of_step.run_id AND t.app = relation_of_step.app AND t.name = send AND t.category = e.category
$$;
