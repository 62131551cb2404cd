CREATE OR REPLACE FUNCTION tidings.set_template(app text, type text, template jsonb) RETURNS integer
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    latest tidings_private.template;
    next_version integer;
BEGIN
    PERFORM require_event_type(app, type);
    IF jsonb_typeof(template -> 'body') IS DISTINCT FROM 'string' THEN
        PERFORM refuse('invalid', format('the template of "%s" needs a body', type));
    END IF;
    PERFORM FROM event_type t WHERE t.app = app AND t.name = type FOR NO KEY UPDATE;
    SELECT * INTO latest FROM template t WHERE t.app = app AND t.type = type ORDER BY t.version DESC LIMIT 1;
    IF latest.document = template THEN
        RETURN latest.version;
    END IF;
    next_version := coalesce(latest.version, 0) + 1;
    INSERT INTO template (app, type, version, document) VALUES (app, type, next_version, template);
    PERFORM audit('template.saved', app, type, jsonb_build_object('version', next_version));
    RETURN next_version;
END
$$;
COMMENT ON FUNCTION tidings.set_template IS
    'Saves {subject, body} as the next version of an event type''s template, unless it is the present one. Returns the version.';
GRANT EXECUTE ON FUNCTION tidings.set_template TO tidings_admin, tidings_api;
