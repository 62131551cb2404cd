CREATE OR REPLACE FUNCTION tidings.installed()
RETURNS TABLE (name text, checksum text, version integer[], applied_at timestamptz)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT name, checksum, version, applied_at FROM installed_step ORDER BY name;
$$;

COMMENT ON FUNCTION tidings.installed IS
    'The migrations, definitions and provider types that tidings migrate has applied here.';

GRANT EXECUTE ON FUNCTION tidings.installed
    TO tidings_reader, tidings_admin, tidings_worker, tidings_api;
