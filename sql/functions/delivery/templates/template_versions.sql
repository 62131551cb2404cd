CREATE OR REPLACE FUNCTION tidings.template_versions(app text, type text, before integer DEFAULT NULL,
                                                     max integer DEFAULT 20)
RETURNS TABLE (version integer, template jsonb, restores integer, saved_at timestamptz, saved_by text)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT require_event_type(app, type);
    SELECT t.version, t.document, t.restores, t.created_at, t.created_by
    FROM template t
    WHERE t.app = template_versions.app AND t.type = template_versions.type AND t.edition = 1
      AND (template_versions.before IS NULL OR t.version < template_versions.before)
    ORDER BY t.version DESC LIMIT template_versions.max;
$$;
COMMENT ON FUNCTION tidings.template_versions IS 'The saved versions of an event type''s template, newest first.';
GRANT EXECUTE ON FUNCTION tidings.template_versions TO tidings_reader, tidings_admin, tidings_api;
