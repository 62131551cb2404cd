-- Writes an event for each kind of message that an app can send, which the caller rolls back. Types that the planner
-- cannot tell apart share one. Each is accepted as a step of the hub's own, which needs no data or campaign and is not
-- queued, and is then given its real type.
CREATE OR REPLACE FUNCTION stand_in_events(app text, recipient text, tenant text)
RETURNS TABLE (event_id bigint, types text[])
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    kind record;
BEGIN
    PERFORM ensure_system_event_type(app, 'tidings.forecast');
    FOR kind IN
        SELECT array_agg(t.name::text ORDER BY t.name) AS types, t.category, c.class, t.secrets <> '{}' AS has_secrets
        FROM event_type t JOIN category c ON c.app = t.app AND c.name = t.category
        WHERE t.app = app AND NOT t.is_system AND (tenant IS NULL OR c.class <> 'promotional')
        GROUP BY 2, 3, 4, t.channels, t.urgency, t.mode
    LOOP
        INSERT INTO tidings.event AS e (app, type, recipients, template_id, run_id, step)
        VALUES (app, 'tidings.forecast', ARRAY['user:' || recipient], 0, 0, 1) RETURNING e.id INTO event_id;
        UPDATE tidings.event e
        SET type = kind.types[1], category = kind.category, class = kind.class, has_secrets = kind.has_secrets,
            tenant = tenant, template_id = NULL, run_id = NULL, step = NULL
        WHERE e.id = event_id;
        types := kind.types;
        RETURN NEXT;
    END LOOP;
END
$$;

-- What the planner decides for one recipient of an event. It is silent on a channel without an active contact, and on
-- one that the mode passes over, so those are filled in.
CREATE OR REPLACE FUNCTION outcomes_by_channel(event_id bigint, who target, at timestamptz)
RETURNS TABLE (channel text, status text, reason text, detail text, due_at timestamptz)
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    WITH rule AS MATERIALIZED (SELECT * FROM event_rule r WHERE r.event_id = outcomes_by_channel.event_id),
    decided AS MATERIALIZED (
        SELECT DISTINCT ON (c.channel) c.channel, d.status, d.reason, d.detail, d.due_at
        FROM rule,
             unnest(decide(ARRAY[(rule.event_id, ARRAY[who])::audience], at,
                           features_of(ARRAY[rule.event_id], at))) c,
             expected_decision(c, rule.class, NULL, NULL, NULL) d
        WHERE c.channel IS NOT NULL AND c.reason IS DISTINCT FROM 'no_contact'
        ORDER BY c.channel, d.status = 'discarded', c.id)
    SELECT * FROM decided
    UNION ALL
    SELECT ch.name, CASE WHEN is_reachable(who.recipient_id, ch.name) THEN 'passed_over' ELSE 'discarded' END,
           CASE WHEN NOT is_reachable(who.recipient_id, ch.name) THEN coalesce(bar.reason, 'no_contact') END,
           bar.detail, NULL
    FROM rule, channel ch
    LEFT JOIN LATERAL (SELECT b.* FROM contact c, address_bar(c.channel, c.address, 'transactional', NULL) b
                       WHERE c.recipient_id = who.recipient_id AND c.channel = ch.name AND c.status = 'invalid'
                         AND NOT is_reachable(c.recipient_id, c.channel) ORDER BY c.id DESC LIMIT 1) bar ON true
    WHERE ch.name NOT IN (SELECT d.channel FROM decided d)
      AND coalesce(ch.name = ANY (rule.channels), ch.in_all_channels AND (
              ch.name = 'email' OR ch.name = 'inbox' AND NOT rule.has_secrets
              OR ch.name IN (SELECT h.channel FROM held_addresses(who.recipient_id) h)))
$$;

-- A mute takes the place of what would otherwise go. A lasting obstacle says more, so it stays.
CREATE OR REPLACE FUNCTION outcome_under_mute(app text, tenant text, type text, planned decision)
RETURNS TABLE (status text, reason text, detail text, due_at timestamptz)
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT CASE m.action WHEN 'hold' THEN 'waiting' ELSE 'discarded' END, 'muted', m.detail,
           CASE m.action WHEN 'hold' THEN m.until END
    FROM mute_on(app, tenant, type, clock()) m WHERE planned.status IN ('queued', 'waiting', 'digested')
    UNION ALL
    SELECT planned.status, planned.reason, planned.detail,
           CASE WHEN planned.reason IN ('quiet_hours', 'digest') THEN planned.due_at END
    LIMIT 1
$$;

CREATE OR REPLACE FUNCTION tidings.recipient_forecast(app text, recipient text, tenant text DEFAULT NULL)
RETURNS TABLE (category text, channel text, types text[], status text, reason text, meaning text, detail text,
               due_at timestamptz, has_left_campaigns boolean, choices_in_groups text[])
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp SET timezone = 'UTC' SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_variable
DECLARE
    who target := ('user', recipient, require_recipient(app, recipient));
    kinds jsonb;
BEGIN
    PERFORM check_tenant(tenant);
    BEGIN
        SELECT jsonb_agg(k) INTO kinds FROM stand_in_events(app, recipient, tenant) k;
        RETURN QUERY
        SELECT e.category, p.channel,
               CASE WHEN count(*) < (SELECT count(*) FROM event_type t WHERE t.app = app AND t.category = e.category)
                    THEN array_agg(type ORDER BY type) END,
               o.status, o.reason,
               CASE WHEN o.status = 'passed_over' THEN 'It goes to one contact only, and another comes first.'
                    WHEN o.reason = 'no_contact' THEN 'The recipient has no active contact on this channel.'
                    ELSE (reason_named(o.reason)).meaning END,
               o.detail, min(o.due_at),
               EXISTS (SELECT FROM campaign_refusal(who.recipient_id, app, e.category, p.channel)
                       WHERE e.class <> 'transactional'),
               ARRAY(SELECT DISTINCT x.scope FROM preference x
                     WHERE x.recipient_id = who.recipient_id AND x.app = app AND x.category = e.category
                       AND coalesce(x.channel = p.channel, true) AND (x.tenant IS NULL OR x.tenant = tenant)
                       AND x.scope IS NOT NULL ORDER BY 1)
        FROM jsonb_to_recordset(kinds) k (event_id bigint, types text[]),
             LATERAL (SELECT x.category, x.class FROM tidings.event x WHERE x.id = k.event_id OFFSET 0) e,
             outcomes_by_channel(k.event_id, who, clock()) p, unnest(k.types) type,
             outcome_under_mute(app, tenant, type, new_decision(NULL, p.status, p.reason, p.detail, p.due_at)) o
        GROUP BY e.category, e.class, p.channel, o.status, o.reason, o.detail ORDER BY 1, 2, 3;
        RAISE SQLSTATE 'TDR00';
    EXCEPTION WHEN SQLSTATE 'TDR00' THEN
        RETURN;
    END;
END
$$;
COMMENT ON FUNCTION tidings.recipient_forecast IS
    'What a recipient would get now in each category and on each channel, and why not the rest, as the planner decides '
    'it. status: queued, waiting, digested, discarded or passed_over. types is null unless the category''s event types '
    'differ. choices_in_groups: groups for whose events they have chosen separately. What depends on the event, such '
    'as a filter, is left to explain. Changes nothing.';
GRANT EXECUTE ON FUNCTION tidings.recipient_forecast TO tidings_admin, tidings_api;
