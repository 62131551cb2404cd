CREATE OR REPLACE FUNCTION tidings.template_versions(app text, type text, before integer DEFAULT NULL, max integer DEFAULT 20)
RETURNS TABLE (version integer, template jsonb, restores integer, saved_at timestamptz, saved_by text)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT require_event_type($1, $2);
    SELECT t.version, t.document, t.restores, t.created_at, t.created_by
    FROM template t
    WHERE t.app = $1 AND t.type = $2 AND t.edition = 1 AND ($3 IS NULL OR t.version < $3)
    ORDER BY t.version DESC LIMIT $4;
$$;
COMMENT ON FUNCTION tidings.template_versions IS 'The saved versions of an event type''s template, newest first.';
GRANT EXECUTE ON FUNCTION tidings.template_versions TO tidings_reader, tidings_admin, tidings_api;
