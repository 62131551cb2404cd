-- Each of these returns the arguments of the function that sets it, so a row can be sent back.

CREATE OR REPLACE FUNCTION tidings.voice_calls() RETURNS TABLE (voice_calls boolean)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp
AS $$ SELECT s.enabled FROM voice_switch s $$;
COMMENT ON FUNCTION tidings.voice_calls IS 'Whether critical events may call those who have agreed to it.';

CREATE OR REPLACE FUNCTION tidings.critical_channel(app text) RETURNS TABLE (critical_channel text)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp
AS $$ SELECT c.channel FROM tidings.critical_contact(critical_channel.app, NULL) c $$;
COMMENT ON FUNCTION tidings.critical_channel IS
    'The channel on which an app''s critical events make their strong contact.';

CREATE OR REPLACE FUNCTION tidings.last_check(app text, type text) RETURNS TABLE (last_check text)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT require_event_type(app, type);
    SELECT (SELECT c.function FROM last_check c WHERE c.app = last_check.app AND c.type = last_check.type);
$$;
COMMENT ON FUNCTION tidings.last_check IS 'The function that is asked before each try to send this type, or null.';

CREATE OR REPLACE FUNCTION tidings.has_public_feed(app text, category text) RETURNS TABLE (public_feed boolean)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT require_category(app, category);
    SELECT EXISTS (SELECT FROM public_feed f
                   WHERE f.app = has_public_feed.app AND f.category = has_public_feed.category);
$$;
COMMENT ON FUNCTION tidings.has_public_feed IS 'Whether a category''s public RSS feed is on.';

CREATE OR REPLACE FUNCTION tidings.inbox_rule(app text, type text)
RETURNS TABLE (shared_read boolean, read_acknowledges boolean)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT r.shared_read IS TRUE, r.read_acknowledges IS TRUE
    FROM require_event_type(inbox_rule.app, inbox_rule.type) t
    LEFT JOIN inbox_rule r ON r.app = t.app AND r.type = t.name
$$;
COMMENT ON FUNCTION tidings.inbox_rule IS 'What reading an event type''s inbox entries does.';

CREATE OR REPLACE FUNCTION tidings.inbox_origins(app text) RETURNS TABLE (inbox_origins text[])
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT require_app(app);
    SELECT ARRAY(SELECT o.origin FROM inbox_origin o WHERE o.app = inbox_origins.app ORDER BY 1);
$$;
COMMENT ON FUNCTION tidings.inbox_origins IS 'The web origins whose pages may call an app''s inbox endpoints.';

CREATE OR REPLACE FUNCTION tidings.inbox_retention() RETURNS TABLE (inbox_retention interval)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp
AS $$ SELECT r.keep FROM inbox_retention r $$;
COMMENT ON FUNCTION tidings.inbox_retention IS 'How long inbox entries are kept.';

CREATE OR REPLACE FUNCTION tidings.inbox_roles(app text) RETURNS TABLE (role text)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT require_app(app);
    SELECT s.role FROM inbox_server s WHERE s.app = inbox_roles.app ORDER BY s.role;
$$;
COMMENT ON FUNCTION tidings.inbox_roles IS 'The database roles that may read and mark an app''s inboxes.';

GRANT EXECUTE ON FUNCTION tidings.voice_calls, tidings.critical_channel, tidings.last_check, tidings.has_public_feed,
    tidings.inbox_rule, tidings.inbox_origins, tidings.inbox_retention, tidings.inbox_roles
    TO tidings_reader, tidings_admin, tidings_api;
