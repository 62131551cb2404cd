CREATE OR REPLACE FUNCTION tidings.set_event_type(
    app text, type text, category text, requires text[] DEFAULT '{}', secrets text[] DEFAULT '{}',
    recipients text[] DEFAULT '{}', channels text[] DEFAULT NULL, urgency text DEFAULT NULL, mode text DEFAULT NULL,
    expires_after interval DEFAULT NULL, max_tries integer DEFAULT NULL, max_retry_delay interval DEFAULT NULL
) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
BEGIN
    PERFORM require_category(app, category), require_urgency(urgency);
    INSERT INTO event_type (app, name, category, requires, secrets, recipients, channels, urgency, mode,
                            expires_after, max_tries, max_retry_delay)
    VALUES (app, type, category, requires, secrets, checked_names(recipients), channels, urgency, mode,
            -- As seconds, since the length of "1 day" depends on the caller's time zone.
            make_interval(secs => extract(epoch FROM expires_after)), max_tries, max_retry_delay)
    ON CONFLICT ON CONSTRAINT event_type_pkey DO UPDATE
        SET category = excluded.category, requires = excluded.requires, secrets = excluded.secrets,
            recipients = excluded.recipients, channels = excluded.channels, urgency = excluded.urgency,
            mode = excluded.mode, expires_after = excluded.expires_after, max_tries = excluded.max_tries,
            max_retry_delay = excluded.max_retry_delay;
END
$$;
COMMENT ON FUNCTION tidings.set_event_type IS
    'Creates or replaces an event type. requires: data keys that must be present. '
    'secrets: data keys kept apart, masked and wiped. recipients: who is told when an event names nobody. '
    'channels narrows the category''s.';
GRANT EXECUTE ON FUNCTION tidings.set_event_type TO tidings_admin, tidings_api;
