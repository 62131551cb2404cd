-- If an online migration is due, set this session up for it, and wait for any other migrate that is running one.
SELECT statement FROM pg_catalog.unnest(ARRAY[
    $$DO $do$
    BEGIN
        EXECUTE {settings};
        PERFORM set_config(name, wanted, false) FROM pg_settings JOIN (VALUES
            ('search_path', 'tidings_private, pg_temp'), ('client_min_messages', 'warning'),
            ('default_transaction_isolation', 'read committed'), ('idle_session_timeout', '0'),
            -- No caller queues behind the locks that an online migration may take. Autovacuum needs the extra time.
            ('lock_timeout', (SELECT (setting::integer + 500 + {patience} * 1000)::integer::text
                              FROM pg_settings WHERE name = 'deadlock_timeout'))
        ) settings (name, wanted) USING (name);
    END
    $do$ $$,
    -- One long wait would deadlock with the other's concurrent index build, which waits for every open transaction.
    $$DO $do$
    DECLARE
        has_told boolean := false;
    BEGIN
        WHILE NOT pg_try_advisory_lock(hashtextextended('tidings migrate online', 0)) LOOP
            IF NOT has_told THEN
                RAISE INFO 'waiting for another migrate to finish its online migrations';
                has_told := true;
            END IF;
            PERFORM pg_sleep(0.1);
            COMMIT;
        END LOOP;
    END
    $do$ $$
]) statement
WHERE EXISTS (VALUES {steps} EXCEPT SELECT name, checksum FROM tidings_private.installed_step)
