-- The narrowest mute in force on an event type, among one tenant's or among those that name none. For a step, the
-- type of its sequence comes between its own and the app.
CREATE OR REPLACE FUNCTION narrowest_mute(app text, tenant text, type text, at timestamptz, sequence text)
RETURNS TABLE (action text, until timestamptz, detail text)
LANGUAGE sql STABLE AS $$
    SELECT m.action::text, m.until, tidings_private.scope_name(m.app, m.type, m.tenant) || ' is muted'
    FROM tidings_private.mute m
    WHERE tidings_private.same_tenant(m.tenant, narrowest_mute.tenant)
      AND (tidings_private.is_within(narrowest_mute.app, narrowest_mute.type, m.app, m.type)
           OR (narrowest_mute.app, narrowest_mute.sequence) = (m.app, m.type))
      AND (m.until IS NULL OR m.until > narrowest_mute.at)
    ORDER BY m.type <> narrowest_mute.type, m.app LIMIT 1
$$;

-- A tenant's mute adds to the others, so the stricter one decides.
CREATE OR REPLACE FUNCTION mute_on(app text, tenant text, type text, at timestamptz, sequence text DEFAULT NULL)
RETURNS TABLE (action text, until timestamptz, detail text)
LANGUAGE sql STABLE AS $$
    SELECT * FROM (
        SELECT * FROM tidings_private.narrowest_mute(mute_on.app, NULL, mute_on.type, mute_on.at, sequence)
        UNION ALL
        SELECT * FROM tidings_private.narrowest_mute(mute_on.app, mute_on.tenant, mute_on.type, mute_on.at, sequence)
        WHERE mute_on.tenant IS NOT NULL) m
    ORDER BY m.action = 'hold', m.until DESC, m.detail LIMIT 1
$$;

CREATE OR REPLACE FUNCTION sequence_of_step(event_id bigint) RETURNS TABLE (type text)
LANGUAGE sql STABLE ROWS 1 AS $$
    SELECT r.type FROM tidings_private.sequence_run r
    WHERE EXISTS (SELECT FROM tidings_private.sequence_version)
      AND r.id = (SELECT e.run_id FROM tidings.event e WHERE e.id = sequence_of_step.event_id)
$$;

-- As mute_on, for one event. A discarded backlog stays so, whatever has become of its mute. A replay since then is new.
CREATE OR REPLACE FUNCTION mute_on_event(
    event_id bigint, app text, tenant text, type text, replayed_at timestamptz, at timestamptz
) RETURNS TABLE (action text, until timestamptz, detail text)
LANGUAGE sql STABLE AS $$
    SELECT m.* FROM (SELECT (SELECT * FROM tidings_private.sequence_of_step(event_id)) OFFSET 0) its (sequence),
    LATERAL (
        SELECT 'discard', NULL::timestamptz, b.detail FROM tidings_private.discarded_backlog b
        WHERE b.app = mute_on_event.app AND b.type = mute_on_event.type AND b.sequence = coalesce(its.sequence, '')
          AND b.tenant = ANY (ARRAY['', mute_on_event.tenant]) AND (replayed_at >= b.muted_at) IS NOT TRUE
          AND (SELECT e.id <= b.last_event AND greatest(e.created_at, e.send_at) <= b.muted_at
                      -- A campaign makes its events as it goes.
                      OR (SELECT k.started_at FROM tidings_private.campaign k WHERE k.id = e.campaign_id) <= b.muted_at
               FROM tidings.event e WHERE e.id = event_id)
        UNION ALL
        SELECT * FROM tidings_private.mute_on(app, tenant, type, at, its.sequence)
        LIMIT 1) m
$$;

CREATE OR REPLACE FUNCTION mute_decision(
    id bigint, app text, tenant text, type text, expires_at timestamptz, at timestamptz
) RETURNS SETOF decision
LANGUAGE sql STABLE AS $$
    SELECT r.*
    FROM tidings_private.mute_on_event(mute_decision.id, mute_decision.app, mute_decision.tenant, mute_decision.type,
                                       NULL, mute_decision.at) m,
    unnest(ARRAY[CASE m.action WHEN 'hold'
                               THEN tidings_private.hold_event(mute_decision.id, 'muted', m.detail, m.until,
                                                               mute_decision.expires_at, mute_decision.at)
                               ELSE tidings_private.new_decision(mute_decision.id, 'discarded', 'muted',
                                                                 m.detail) END]) r
$$;

-- No row, if no mute can hold or drop anything.
CREATE OR REPLACE FUNCTION any_mutes(at timestamptz) RETURNS TABLE (app text)
LANGUAGE sql STABLE AS $$
    SELECT m.app FROM tidings_private.mute m WHERE m.until IS NULL OR m.until > any_mutes.at
    UNION ALL SELECT b.app FROM tidings_private.discarded_backlog b
$$;

-- States are muted in their turn, since one that is lost changes what follows it.
CREATE OR REPLACE FUNCTION event_gate_20_mute(event_ids bigint[], at timestamptz) RETURNS SETOF decision
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT r.* FROM tidings.event e, mute_decision(e.id, e.app, e.tenant, e.type, e.expires_at, at) r
    WHERE e.id = ANY (event_ids) AND e.state IS NULL;
END
$$;

CREATE OR REPLACE FUNCTION send_check_40_mute(ids bigint[], at timestamptz) RETURNS SETOF decision
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT n.id, CASE m.action WHEN 'hold' THEN 'waiting' ELSE 'discarded' END, 'muted', m.detail, m.until,
           NULL::bigint
    FROM notification n, mute_on_event(n.event_id, n.app, n.tenant, n.type, n.replayed_at, at) m
    WHERE n.id = ANY (ids);
END
$$;
