-- With session_replication_role = replica, neither triggers nor foreign keys work, and only a superuser may change it.
CREATE OR REPLACE FUNCTION refuse_without_triggers() RETURNS trigger
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    PERFORM refuse('conflict', 'session_replication_role is replica, which turns off the rules that this change needs',
                   'Use a session in which it is origin.');
    RETURN NULL;
END
$$;

-- The search path tells the hub's own functions from replication and from tools that load a dump.
CREATE OR REPLACE FUNCTION require_triggers(guarded regclass) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    EXECUTE format($create$
        CREATE OR REPLACE TRIGGER require_triggers BEFORE INSERT OR UPDATE OR DELETE ON %1$s FOR EACH STATEMENT
        WHEN (current_setting('search_path') = 'tidings_private, pg_temp') EXECUTE FUNCTION refuse_without_triggers();
        ALTER TABLE %1$s ENABLE REPLICA TRIGGER require_triggers$create$, guarded);
END
$$;
