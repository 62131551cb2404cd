CREATE OR REPLACE FUNCTION tidings.installed()
RETURNS TABLE (name text, checksum text, version integer[], applied_at timestamptz)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    -- A ledger that was spared when the other tables were emptied vouches for nothing.
    SELECT name, checksum, version, applied_at FROM installed_step WHERE EXISTS (SELECT FROM hub) ORDER BY name;
$$;

COMMENT ON FUNCTION tidings.installed IS
    'The migrations, definitions and provider types that tidings migrate has applied here.';

GRANT EXECUTE ON FUNCTION tidings.installed
    TO tidings_reader, tidings_admin, tidings_worker, tidings_api;

-- Workers and servers call this first in each transaction. Development builds share a version, so they go by the
-- number of their latest migration. Its class makes the error count as an outage, which fails no message.
CREATE OR REPLACE FUNCTION tidings.require_compatible(latest_migration integer) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
DECLARE
    breaking installed_step;
BEGIN
    SELECT * INTO breaking FROM installed_step s
    WHERE s.name LIKE 'migrations/%.breaking.sql' AND substring(s.name FROM '[0-9]+')::numeric > latest_migration
    ORDER BY s.name LIMIT 1;
    IF FOUND THEN
        RAISE 'this process is too old for the database, which is at version % and has %',
            array_to_string(breaking.version, '.'), breaking.name
            USING ERRCODE = '55T01', HINT = 'Upgrade the tidings package, and restart the process.';
    END IF;
    PERFORM set_config('tidings.latest_migration', latest_migration::text, true);  -- for begin_stage
END
$$;

COMMENT ON FUNCTION tidings.require_compatible IS
    'Raises SQLSTATE 55T01 if a worker or server whose latest migration has this number is too old for the database.';

GRANT EXECUTE ON FUNCTION tidings.require_compatible
    TO tidings_reader, tidings_admin, tidings_worker, tidings_api;
