-- Roles belong to the whole server, so another database may have made them, or be making them now.
DO $$
DECLARE
    role_name text;
BEGIN
    FOREACH role_name IN ARRAY
        '{tidings_producer,tidings_reader,tidings_admin,tidings_worker,tidings_api,tidings_inbox}'::text[]
    LOOP
        IF to_regrole(role_name) IS NULL THEN
            BEGIN
                EXECUTE format('CREATE ROLE %I NOLOGIN', role_name);
            EXCEPTION WHEN duplicate_object OR unique_violation THEN
                NULL;
            END;
        END IF;
        EXECUTE format('GRANT USAGE ON SCHEMA tidings TO %I', role_name);
    END LOOP;
END
$$;

-- Watches are read as this role. A hub that cannot make or join it works without them, and
-- set_watch says what to ask a superuser for.
DO $$
BEGIN
    BEGIN
        IF to_regrole('tidings_watcher') IS NULL THEN
            CREATE ROLE tidings_watcher NOLOGIN;
        END IF;
    EXCEPTION WHEN duplicate_object OR unique_violation THEN
        NULL;
    END;
    -- By name: the keyword for the present role crashes a server that has supautils before 3.2.3.
    EXECUTE format('GRANT tidings_watcher TO %I', current_user);
EXCEPTION WHEN insufficient_privilege OR unique_violation THEN
    NULL;
END
$$;
