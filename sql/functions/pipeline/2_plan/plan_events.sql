-- Halves a batch that raises until the event at fault is alone, so that it holds up no other.
CREATE OR REPLACE FUNCTION plan_or_set_aside(event_ids bigint[], at timestamptz) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    half integer := cardinality(event_ids) / 2;
    rest bigint[];
BEGIN
    PERFORM plan_events(event_ids, at);
EXCEPTION WHEN OTHERS THEN
    IF is_passing_error(SQLSTATE) THEN
        RAISE;
    ELSIF half = 0 THEN
        PERFORM stop_events(ARRAY[new_decision(event_ids[1], 'failed', 'plan_error', SQLERRM)], at);
    ELSE
        PERFORM plan_or_set_aside(event_ids[:half], at);
        -- An app whose filters were out of time keeps the order of its events.
        rest := ARRAY(SELECT e.id FROM tidings.event e
                      WHERE e.id = ANY (event_ids[half + 1:]) AND e.app <> ALL (ARRAY(
                          SELECT x.app FROM tidings.event x
                          WHERE x.id = ANY (event_ids[:half]) AND x.status || '' = 'pending'))
                      ORDER BY e.id);
        PERFORM plan_or_set_aside(rest, at) WHERE rest <> '{}';
    END IF;
END
$$;

-- Gates only read, and records only write, so the gates can also answer "what would happen?".
CREATE OR REPLACE FUNCTION plan_events(event_ids bigint[], at timestamptz) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    needs features := features_of(event_ids, at);
    gated gate_result := run_event_gate_steps(event_ids, at, needs);
    audiences audience[];
BEGIN
    -- A gate that is out of time leaves the rest of that app's events for the next turn.
    IF gated.stopped <> '{}' THEN
        gated.stopped := ARRAY(SELECT r FROM unnest(gated.stopped) r WHERE r.status <> 'pending');
    END IF;
    PERFORM run_event_record_steps(gated.passed, gated.stopped, at, needs);
    PERFORM stop_events(gated.stopped, at);

    IF needs.chunks THEN
        PERFORM defer_large_events(gated.passed);
    END IF;
    WITH planned AS (
        UPDATE tidings.event e
        SET status = 'planned', reason = NULL, detail = NULL, due_at = due_since(e, at),
            actor_snapshot = snapshot_of_actor(e.app, e.actor)
        WHERE e.id = ANY (gated.passed) AND e.status || '' = 'pending'
        RETURNING e.id, e.app, e.tenant, e.category, e.recipients)
    SELECT array_agg((p.id, ARRAY(SELECT t FROM audience_of(p.app, p.category, p.recipients) t))::audience
                     ORDER BY p.tenant COLLATE "C", p.id)  -- a tenant's are claimed together, so should share pages
    INTO audiences FROM planned p;
    IF audiences IS NOT NULL THEN
        PERFORM plan_audiences(audiences, at, needs);
    END IF;
END
$$;

-- Holds or ends whole events. An ended one leaves a row for each name on it, so the books balance.
CREATE OR REPLACE FUNCTION stop_events(decisions decision[], at timestamptz) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF decisions = '{}' THEN
        RETURN;
    END IF;
    WITH stopped AS (
        UPDATE tidings.event e
        SET status = r.status, reason = r.reason, detail = r.detail, due_at = r.due_at, repeat_of = r.repeat_of
        FROM unnest(decisions) r WHERE e.id = r.id
        RETURNING e.*)
    INSERT INTO notification (event_id, app, tenant, type, category, class, lane, campaign_id, recipient, recipient_id,
                              status, reason, detail, created_at, due_at, expires_at, settled_at)
    SELECT e.id, e.app, e.tenant, e.type, e.category, e.class, e.priority, e.campaign_id,
           shown_name(t.kind, t.recipient), t.recipient_id, e.status, e.reason, e.detail, at, at,
           coalesce(e.expires_at, at), at
    FROM stopped e, LATERAL (SELECT DISTINCT n.* FROM unnest(e.recipients) name, target_named(e.app, name) n
                             UNION ALL
                             SELECT 'feed', 'feed:' || e.category, NULL
                             WHERE e.recipients = '{}' AND e.campaign_id IS NULL) t
    WHERE e.status <> 'waiting';
    IF EXISTS (SELECT FROM sequence_version) THEN
        PERFORM follow_stopped_in_sequences(decisions, at);
    END IF;
END
$$;
