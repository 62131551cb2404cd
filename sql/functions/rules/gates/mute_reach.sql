-- The events that are due or held at a gate, and the notifications that have not gone to a worker or into a digest.
-- No index finds those that are pending or queued, so they are taken from the queues.
CREATE OR REPLACE FUNCTION unsent_messages()
RETURNS TABLE (is_event boolean, event_id bigint, app text, tenant text, type text, reason text,
               replayed_at timestamptz)
LANGUAGE sql STABLE AS $$
    SELECT true, e.id, e.app, e.tenant, e.type, e.reason, NULL::timestamptz FROM tidings.event e
    WHERE e.status = 'waiting' AND e.reason NOT IN ('scheduled', 'step_wait')
    UNION ALL
    SELECT true, e.id, e.app, e.tenant, e.type, NULL, NULL FROM tidings.event e
    WHERE e.id = ANY (ARRAY(SELECT m.message::bigint FROM tidings_private.plan_message m
                            UNION ALL SELECT f.event_id FROM tidings_private.fanout f))
      AND e.status IN ('pending', 'planning') AND (e.send_at > tidings_private.clock()) IS NOT TRUE
    UNION ALL
    SELECT false, n.event_id, n.app, n.tenant, n.type, n.reason, n.replayed_at FROM tidings_private.notification n
    WHERE n.status = 'waiting'
    UNION ALL
    SELECT false, n.event_id, n.app, n.tenant, n.type, NULL, n.replayed_at FROM tidings_private.notification n
    WHERE n.id = ANY (ARRAY(SELECT jsonb_array_elements(m.message)::bigint FROM tidings_private.send_message m))
      AND n.status = 'queued'
    UNION ALL
    SELECT false, n.event_id, n.app, n.tenant, n.type, coalesce(i.held_for, 'digest'), n.replayed_at
    FROM tidings_private.digest_item i JOIN tidings_private.notification n ON n.id = i.notification_id
    WHERE i.digest_id IS NULL
$$;

-- Those of a scope, counted by what the mutes now say of them. is_due: nothing but a mute keeps them.
CREATE OR REPLACE FUNCTION unsent_counts(scope_app text, scope_tenant text, scope_type text)
RETURNS TABLE (app text, type text, sequence text, is_due boolean, action text, events bigint, notifications bigint)
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp SET jit = off
SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    -- Later events of a type all fare alike, so they are judged together.
    last_discarded bigint := (SELECT max(b.last_event) FROM discarded_backlog b);
BEGIN
    RETURN QUERY
    SELECT g.app, g.type, g.sequence, g.is_due, m.action, g.events, g.notifications
    FROM (SELECT u.app, u.tenant, u.type, s.type AS sequence, u.replayed_at,
                 coalesce(u.reason = 'muted', true) AS is_due, max(u.event_id) AS event_id,
                 count(*) FILTER (WHERE u.is_event) AS events, count(*) FILTER (WHERE NOT u.is_event) AS notifications
          FROM unsent_messages() u LEFT JOIN LATERAL (SELECT * FROM sequence_of_step(u.event_id) OFFSET 0) s ON true
          WHERE (is_within(u.app, u.type, scope_app, scope_type) OR is_within(u.app, s.type, scope_app, scope_type))
            AND in_tenant(u.tenant, scope_tenant)
          GROUP BY 1, 2, 3, 4, 5, 6, CASE WHEN u.event_id <= last_discarded THEN u.event_id END) g
    LEFT JOIN LATERAL mute_on_event(g.event_id, g.app, g.tenant, g.type, g.replayed_at, clock()) m ON true;
END
$$;

CREATE OR REPLACE FUNCTION tidings.mute_reach(
    app text DEFAULT NULL, type text DEFAULT NULL, tenant text DEFAULT NULL, OUT events bigint, OUT notifications bigint
) LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT require_app_and_type(app, type, tenant);
    SELECT coalesce(sum(u.events), 0)::bigint, coalesce(sum(u.notifications), 0)::bigint
    FROM unsent_counts(mute_reach.app, mute_reach.tenant, mute_reach.type) u
    WHERE u.action IS DISTINCT FROM 'discard' AND NOT EXISTS (
        SELECT FROM tidings.mutes() narrower
        WHERE same_tenant(narrower.tenant, mute_reach.tenant) AND narrower.app = u.app
          AND CASE WHEN mute_reach.type IS NOT NULL THEN narrower.type = u.type AND u.type <> mute_reach.type
                   WHEN narrower.type IS NOT NULL THEN narrower.type IN (u.type, u.sequence)
                   ELSE mute_reach.app IS NULL END);
$$;
COMMENT ON FUNCTION tidings.mute_reach IS
    'How many events and notifications a mute on this event type, tenant, app or hub would hold or discard now. '
    'It leaves out events that are not due yet, and what a narrower mute decides.';
GRANT EXECUTE ON FUNCTION tidings.mute_reach TO tidings_reader, tidings_admin, tidings_api;
