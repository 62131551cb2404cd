-- Use the pgmq that the database has. Otherwise add it, as an extension if the server offers one.
DECLARE
    -- Older extensions leave their queues out of a dump.
    oldest CONSTANT integer[] := ARRAY[1, 6];
    installed CONSTANT text := (SELECT extversion FROM pg_extension WHERE extname = 'pgmq');
BEGIN
    IF string_to_array(installed, '.')::integer[] < oldest THEN
        RAISE 'Tidings needs pgmq 1.6 or later, and this database has %', installed
            USING HINT = 'Run ALTER EXTENSION pgmq UPDATE.';
    END IF;

    IF to_regnamespace('pgmq') IS NOT NULL THEN
        IF NOT (has_schema_privilege('pgmq', 'USAGE') AND has_schema_privilege('pgmq', 'CREATE'))
        THEN
            RAISE 'role % may not create queues in the pgmq that this database has', current_user
                USING ERRCODE = 'insufficient_privilege', HINT = format(
                    'As its owner, run: GRANT ALL ON SCHEMA pgmq TO %1$I; '
                    'GRANT ALL ON pgmq.meta TO %1$I; '
                    'GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA pgmq TO %1$I;', current_user);
        END IF;
        IF to_regclass('pgmq.meta') IS NOT NULL THEN
            RETURN;
        END IF;
    END IF;

    IF EXISTS (
        SELECT FROM pg_available_extensions AS offered
        JOIN pg_available_extension_versions AS release
            ON (release.name, release.version) = (offered.name, offered.default_version)
        WHERE offered.name = 'pgmq' AND NOT release.superuser
            AND string_to_array(substring(release.version FROM '^\d+\.\d+'), '.')::integer[] >= oldest
    ) THEN
        CREATE EXTENSION pgmq;
    ELSE
        EXECUTE {pgmq_sql};
    END IF;
    REVOKE ALL ON ALL ROUTINES IN SCHEMA pgmq FROM PUBLIC;
END
