-- Take the locks that every change needs, and leave a lock timeout so short that no caller notices a failed try.
CREATE PROCEDURE migrate_lock()
LANGUAGE plpgsql AS $$
DECLARE
    deadlock_check CONSTANT integer := (SELECT setting FROM pg_settings WHERE name = 'deadlock_timeout');
BEGIN
    -- Waiting for its tables would deadlock, since a concurrent index build waits for every open transaction.
    IF NOT pg_try_advisory_xact_lock(hashtextextended('tidings migrate online', 0)) THEN
        RAISE 'another migrate is still running an online migration'
            USING ERRCODE = 'object_in_use', HINT = 'Try again when it has finished.';
    END IF;

    -- No caller queues behind these two waits, so they can be long. Autovacuum gives way
    -- only after a deadlock check, and workers pause between stages, holding nothing.
    PERFORM set_config('lock_timeout', (deadlock_check + 2000)::text, true);
    EXECUTE (SELECT format('LOCK %s IN SHARE UPDATE EXCLUSIVE MODE',
                           string_agg(format('%I.%I', schemaname, tablename), ', '))
             FROM pg_tables WHERE schemaname IN ('tidings', 'tidings_private') AND pg_has_role(tableowner, 'USAGE'));
    PERFORM pg_advisory_xact_lock(hashtextextended('tidings.stages', 0));

    -- DDL that waits for a lock holds up every caller behind it. So wait only briefly, well
    -- short of a caller's deadlock check, then let go of everything and start again.
    PERFORM set_config('lock_timeout', least(100, deadlock_check / 4 + 1)::text, true);
    -- First, or a caller would hold this table while it waits for one that a step has locked.
    IF to_regclass('tidings.event') IS NOT NULL THEN
        LOCK tidings.event IN SHARE ROW EXCLUSIVE MODE;
    END IF;
END
$$;
