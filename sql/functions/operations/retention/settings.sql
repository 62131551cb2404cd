CREATE OR REPLACE FUNCTION kept_for(app text) RETURNS interval
LANGUAGE sql STABLE
AS $$ SELECT coalesce((SELECT r.keep::interval FROM tidings_private.retention r WHERE r.app = kept_for.app),
                      '30 days') $$;

-- For the audit trail and for what campaigns sent.
CREATE OR REPLACE FUNCTION records_kept_for() RETURNS interval
LANGUAGE sql IMMUTABLE
AS $$ SELECT interval '400 days' $$;

CREATE OR REPLACE FUNCTION tidings.set_retention(app text, retention interval DEFAULT NULL) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT require_app(app);
    DELETE FROM retention r WHERE r.app = set_retention.app AND set_retention.retention IS NULL;
    INSERT INTO retention (app, keep) SELECT set_retention.app, set_retention.retention
                                      WHERE set_retention.retention IS NOT NULL
    ON CONFLICT ON CONSTRAINT retention_pkey DO UPDATE SET keep = excluded.keep;
$$;
COMMENT ON FUNCTION tidings.set_retention IS
    'Sets how long an app''s events, notifications and attempts are kept once they have ended: 1 day to 10 years. '
    'Null: 30 days.';

CREATE OR REPLACE FUNCTION tidings.set_attempt_retention(app text, channel text, keep interval DEFAULT NULL)
RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
BEGIN
    PERFORM require_app(app), require_one_of('channel', channel, ARRAY(SELECT c.name FROM channel c ORDER BY 1));
    IF keep IS NULL THEN
        DELETE FROM attempt_retention r WHERE r.app = app AND r.channel = channel;
    ELSIF keep > kept_for(app) THEN
        PERFORM refuse('invalid', format('attempts cannot outlast their notifications, which app "%s" keeps for %s',
                                         app, in_words(kept_for(app))),
                       'Raise the app''s retention, and shorten that of attempts on the other channels.');
    ELSE
        INSERT INTO attempt_retention (app, channel, keep) VALUES (app, channel, keep)
        ON CONFLICT ON CONSTRAINT attempt_retention_pkey DO UPDATE SET keep = excluded.keep;
    END IF;
END
$$;
COMMENT ON FUNCTION tidings.set_attempt_retention IS
    'Removes an app''s attempts on one channel sooner than their notifications. Null: they go together.';
GRANT EXECUTE ON FUNCTION tidings.set_retention, tidings.set_attempt_retention TO tidings_admin, tidings_api;

CREATE OR REPLACE FUNCTION tidings.retention(app text) RETURNS TABLE (records text, channel text, keep interval)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT require_app(app);
    SELECT *
    FROM (VALUES ('events', NULL, kept_for(retention.app)),
                 ('campaigns', NULL, greatest(kept_for(retention.app), records_kept_for())),
                 ('audit', NULL, records_kept_for())) usual
    UNION ALL
    (SELECT 'attempts', r.channel, r.keep FROM attempt_retention r WHERE r.app = retention.app ORDER BY r.channel);
$$;
COMMENT ON FUNCTION tidings.retention IS 'How long an app''s records are kept.';
GRANT EXECUTE ON FUNCTION tidings.retention TO tidings_reader, tidings_admin, tidings_api;
