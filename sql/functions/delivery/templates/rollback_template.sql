CREATE OR REPLACE FUNCTION tidings.rollback_template(app text, type text, version integer DEFAULT NULL) RETURNS integer
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
DECLARE
    restored integer;
BEGIN
    PERFORM require_event_type(app, type), lock_templates(app);
    restored := coalesce(version, nullif((saved_template(app, type)).version - 1, 0));
    IF restored IS NULL THEN
        PERFORM refuse('conflict', format('the template of "%s" has no earlier version', type));
    END IF;
    RETURN add_template_version(app, type, (saved_template(app, type, restored)).document, restored);
END
$$;
COMMENT ON FUNCTION tidings.rollback_template IS
    'Saves an earlier version of a template again as the next one: by default, the version before the present one. '
    'Returns the new version.';
GRANT EXECUTE ON FUNCTION tidings.rollback_template TO tidings_admin, tidings_api;
