CREATE OR REPLACE FUNCTION tidings.ensure_app(app text) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp
AS $$ SELECT tidings.set_app(ensure_app.app) WHERE NOT EXISTS (SELECT FROM app a WHERE a.name = ensure_app.app) $$;
COMMENT ON FUNCTION tidings.ensure_app IS 'Creates an app unless it exists, and changes nothing if it does.';
GRANT EXECUTE ON FUNCTION tidings.ensure_app TO tidings_admin;
