-- Lists for the whole hub, each in one call however many apps it has.

CREATE OR REPLACE FUNCTION tidings.search_event_types(
    app text DEFAULT NULL, after text DEFAULT NULL, max integer DEFAULT NULL
) RETURNS TABLE (name text, app text, type text, category text, requires text[])
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT require_page_size(max) WHERE max IS NOT NULL;
    SELECT t.app || '/' || t.name, t.app, t.name, t.category, t.requires FROM event_type t
    WHERE NOT t.is_system
      AND t.app BETWEEN coalesce(search_event_types.app, '')
                    AND coalesce(search_event_types.app, (SELECT max(a.name) FROM app a))
      AND (t.app, t.name) > (split_part(coalesce(after, ''), '/', 1), split_part(coalesce(after, ''), '/', 2))
    ORDER BY t.app, t.name LIMIT search_event_types.max;
$$;
COMMENT ON FUNCTION tidings.search_event_types IS
    'The event types of every app or of one, each named app/type. For the next page, give the last name as after.';

CREATE OR REPLACE FUNCTION tidings.search_escalations(is_open boolean, max integer DEFAULT 100)
RETURNS SETOF tidings.escalation_log
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp
SET plan_cache_mode = force_custom_plan AS $$
BEGIN
    PERFORM require_page_size(max);
    RETURN QUERY
    SELECT l.* FROM tidings.escalation_log l
    WHERE is_open AND l.status = 'open' OR NOT is_open AND l.status <> 'open' ORDER BY l.event_id DESC LIMIT max;
END
$$;
COMMENT ON FUNCTION tidings.search_escalations IS 'The newest open or ended escalations of any app.';

CREATE OR REPLACE FUNCTION tidings.search_unreachable(max integer DEFAULT 100)
RETURNS SETOF tidings.unreachable_responders
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp SET jit = off AS $$
    SELECT require_page_size(max);
    SELECT u.*, NULL::bigint AS event_id FROM unreachable_by_configuration(NULL) u
    UNION ALL
    SELECT u.* FROM unreached_in_chain u
    WHERE u.event_id = ANY (ARRAY(SELECT c.event_id FROM chain c ORDER BY c.event_id DESC LIMIT 1000))
    ORDER BY event_id DESC, app, type, recipient LIMIT max;
$$;
COMMENT ON FUNCTION tidings.search_unreachable IS
    'The unreachable responders of any app: those of the configuration, then those of the last 1,000 escalations.';

CREATE OR REPLACE FUNCTION tidings.search_campaigns(before bigint DEFAULT NULL, max integer DEFAULT 100)
RETURNS SETOF tidings.campaign_progress
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp
SET plan_cache_mode = force_custom_plan AS $$
BEGIN
    PERFORM require_page_size(max);
    RETURN QUERY
    SELECT * FROM tidings.campaign_progress p
    WHERE p.id = ANY (ARRAY(SELECT k.id FROM campaign k WHERE before IS NULL OR k.id < before
                            ORDER BY k.id DESC LIMIT max))
    ORDER BY p.id DESC;
END
$$;
COMMENT ON FUNCTION tidings.search_campaigns IS 'The campaigns of any app and their progress, newest first.';

CREATE OR REPLACE FUNCTION tidings.apps_with_failures() RETURNS TABLE (app text)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT a.name FROM app a
    WHERE EXISTS (SELECT FROM notification n WHERE n.app = a.name AND n.status = 'failed' OFFSET 0) ORDER BY a.name
$$;
COMMENT ON FUNCTION tidings.apps_with_failures IS 'The apps whose log holds a failed notification.';

GRANT EXECUTE ON FUNCTION tidings.search_event_types, tidings.search_escalations, tidings.search_unreachable,
    tidings.search_campaigns, tidings.apps_with_failures
    TO tidings_reader, tidings_admin, tidings_api;
