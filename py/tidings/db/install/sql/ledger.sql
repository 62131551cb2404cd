-- Check the server, and create the schemas and the record of what is installed in them.
BEGIN
    IF current_setting('server_version_num')::integer < 150000 THEN
        RAISE 'Tidings needs PostgreSQL 15 or later, and this is %',
            current_setting('server_version');
    END IF;
    IF current_setting('server_encoding') <> 'UTF8' THEN
        RAISE 'Tidings needs a UTF8 database, and this one is %', current_setting('server_encoding')
            USING HINT = 'Create one with: createdb --encoding UTF8 --template template0';
    END IF;
    IF to_regclass('tidings_private.installed_step') IS NOT NULL THEN
        RETURN;
    ELSIF to_regnamespace('tidings_private') IS NOT NULL THEN
        RAISE 'this database has the schema tidings_private, but not its table installed_step'
            USING ERRCODE = 'object_not_in_prerequisite_state',
            HINT = 'Restore the hub from a backup. If this is only a test database, create it afresh.';
    END IF;

    CREATE SCHEMA tidings;
    COMMENT ON SCHEMA tidings IS 'The front door of the Tidings notification hub.';
    CREATE SCHEMA tidings_private;
    COMMENT ON SCHEMA tidings_private IS 'The internals of Tidings. Any release may change them.';

    CREATE TABLE tidings_private.installed_step (
        name text PRIMARY KEY,
        checksum text NOT NULL,
        version integer[] NOT NULL,
        applied_at timestamptz NOT NULL DEFAULT now(),
        objects text[]  -- the functions, views, triggers and policies that it declared
    );
    COMMENT ON TABLE tidings_private.installed_step IS
        'What tidings migrate has applied, and the newest release that vouched for each piece.';
END
