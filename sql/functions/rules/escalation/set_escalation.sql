CREATE OR REPLACE FUNCTION save_escalation_policy(
    app text, category text, type text, steps jsonb, wait interval, max_steps integer, recovery_states text[]
) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    own event_type := CASE WHEN category IS NULL THEN require_event_type(app, type) END;
    allowed text[] := coalesce(own.channels, (require_category(app, coalesce(category, own.category))).channels);
    usual_wait interval := make_interval(secs => extract(epoch FROM coalesce(wait, '15 minutes')));
    checked chain_step[] := checked_steps(steps, usual_wait);
BEGIN
    PERFORM require_channels_of(s.channels, allowed, format('"%s"', coalesce(category, type))) FROM unnest(checked) s;
    IF num_nonnulls(checked[1].channels, wait, max_steps, recovery_states) = 0 THEN
        DELETE FROM escalation_policy p WHERE p.app = app AND (p.category = category OR p.type = type);
        RETURN;
    END IF;
    INSERT INTO escalation_policy (app, category, type, steps, wait, max_steps, recovery_states)
    VALUES (app, category, type, checked, usual_wait, coalesce(max_steps, 10),
            coalesce(lower(recovery_states::text)::text[], usual_recovery_states()))
    ON CONFLICT ON CONSTRAINT one_escalation_policy DO UPDATE
        SET steps = excluded.steps, wait = excluded.wait, max_steps = excluded.max_steps,
            recovery_states = excluded.recovery_states;
END
$$;

CREATE OR REPLACE FUNCTION tidings.set_escalation(
    app text, category text, steps jsonb DEFAULT NULL, wait interval DEFAULT NULL, max_steps integer DEFAULT NULL,
    recovery_states text[] DEFAULT NULL
) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp
AS $$ SELECT save_escalation_policy(app, category, NULL, steps, wait, max_steps, recovery_states) $$;
COMMENT ON FUNCTION tidings.set_escalation IS
    'Sets the chain of a category''s escalating events. steps: a list of {channel, wait, recipients}; left out, it '
    'climbs through the channels. wait: 15 minutes by default. Giving nothing restores the defaults.';
GRANT EXECUTE ON FUNCTION tidings.set_escalation TO tidings_admin, tidings_api;

CREATE OR REPLACE FUNCTION tidings.set_type_escalation(
    app text, type text, steps jsonb DEFAULT NULL, wait interval DEFAULT NULL, max_steps integer DEFAULT NULL,
    recovery_states text[] DEFAULT NULL
) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp
AS $$ SELECT save_escalation_policy(app, NULL, type, steps, wait, max_steps, recovery_states) $$;
COMMENT ON FUNCTION tidings.set_type_escalation IS
    'Like set_escalation, for one event type, in place of its category''s chain. '
    'Giving nothing returns it to that chain.';
GRANT EXECUTE ON FUNCTION tidings.set_type_escalation TO tidings_admin, tidings_api;

CREATE OR REPLACE FUNCTION tidings.escalation_policies(app text)
RETURNS TABLE (category text, type text, steps jsonb, wait interval, max_steps integer, recovery_states text[])
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp SET intervalstyle = postgres AS $$
    SELECT p.category, p.type,
           (SELECT jsonb_agg(jsonb_build_object('channel', s.channels, 'wait', s.wait,
                                                'recipients', ARRAY(SELECT masked_name(r) FROM unnest(s.recipients) r)))
            FROM unnest(p.steps) s),
           p.wait, p.max_steps, p.recovery_states
    FROM require_app(escalation_policies.app) a JOIN escalation_policy p ON p.app = a.name ORDER BY p.category, p.type
$$;
COMMENT ON FUNCTION tidings.escalation_policies IS
    'The chains that an app''s categories and event types set for themselves.';
GRANT EXECUTE ON FUNCTION tidings.escalation_policies TO tidings_reader, tidings_admin, tidings_api;
