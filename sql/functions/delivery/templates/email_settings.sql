CREATE OR REPLACE FUNCTION tidings.email_settings(app text, OUT layout text, OUT sender text)
RETURNS SETOF record
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp
AS $$ SELECT s.layout, s.sender FROM require_app(email_settings.app) a LEFT JOIN email_setting s ON s.app = a.name $$;
COMMENT ON FUNCTION tidings.email_settings IS 'An app''s email layout and sender. Null stands for the default.';
GRANT EXECUTE ON FUNCTION tidings.email_settings TO tidings_reader, tidings_admin, tidings_api;

-- Gives each template that the app sends with a new edition, with these settings.
CREATE OR REPLACE FUNCTION reissue_templates() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
BEGIN
    INSERT INTO template (app, type, version, edition, document, layout, sender, created_at, created_by)
    SELECT NEW.app, latest.name, latest.version, latest.edition + 1, latest.document, NEW.layout, NEW.sender,
           clock(), actor()
    FROM (SELECT DISTINCT ON (name) CASE WHEN t.app IS NULL THEN ':' ELSE '' END || t.type AS name, t.*
          FROM template t WHERE t.app = NEW.app OR t.app IS NULL
          ORDER BY name, t.version DESC, t.edition DESC) latest;
    RETURN NULL;
END
$$;

CREATE OR REPLACE FUNCTION change_email_settings(app text, layout text, sender text) RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    INSERT INTO email_setting (app, layout, sender)
    SELECT change_email_settings.app, change_email_settings.layout, change_email_settings.sender
    FROM tidings.email_settings(change_email_settings.app) s
    WHERE (s.layout, s.sender) IS DISTINCT FROM (change_email_settings.layout, change_email_settings.sender)
    ON CONFLICT ON CONSTRAINT email_setting_pkey DO UPDATE SET layout = excluded.layout, sender = excluded.sender
$$;

CREATE OR REPLACE FUNCTION tidings.set_layout(app text, layout text) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT lock_templates(app);
    SELECT change_email_settings(set_layout.app, set_layout.layout, s.sender)
    FROM tidings.email_settings(set_layout.app) s;
$$;
COMMENT ON FUNCTION tidings.set_layout IS
    'Sets the HTML that surrounds an app''s emails. It must print {{ content }}. Null restores the default layout.';
GRANT EXECUTE ON FUNCTION tidings.set_layout TO tidings_admin, tidings_api;

CREATE OR REPLACE FUNCTION check_sender(sender text) RETURNS void
LANGUAGE plpgsql STABLE STRICT SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF length(sender) > 400 OR sender ~ '[[:cntrl:]]' THEN
        RAISE SQLSTATE 'TD001';
    END IF;
    PERFORM checked_address('email', coalesce(substring(sender FROM '^[^<>]*<([^<>]*)> *$'), sender));
EXCEPTION WHEN SQLSTATE 'TD001' THEN
    PERFORM refuse('invalid', 'the sender must be one address, such as Shop <shop@example.com>');
END
$$;

CREATE OR REPLACE FUNCTION tidings.set_sender(app text, sender text) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT check_sender(sender), lock_templates(app);
    SELECT change_email_settings(set_sender.app, s.layout, btrim(set_sender.sender))
    FROM tidings.email_settings(set_sender.app) s;
$$;
COMMENT ON FUNCTION tidings.set_sender IS
    'Sets the From of an app''s emails, such as Shop <shop@example.com>. Null restores each provider''s own.';
GRANT EXECUTE ON FUNCTION tidings.set_sender TO tidings_admin, tidings_api;
