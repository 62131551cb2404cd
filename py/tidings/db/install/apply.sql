-- Apply the steps that the ledger lacks or holds with another checksum.
DECLARE
    release CONSTANT integer[] := string_to_array('{version}', '.');
    give_up_at CONSTANT timestamptz := clock_timestamp() + make_interval(secs => {patience});
    steps CONSTANT jsonb := (
        SELECT jsonb_object_agg(name, to_jsonb(listed)) FROM (VALUES

{steps}

        ) AS listed (position, name, checksum, sql));
    deadlock_check CONSTANT integer := (SELECT setting FROM pg_settings WHERE name = 'deadlock_timeout');
    obstacle text;
    due text[];
    step text;
BEGIN
    SELECT CASE WHEN version > release THEN 'is at version ' || array_to_string(version, '.')
                ELSE 'has ' || name END
    INTO obstacle FROM installed_step
    WHERE version > release OR (name LIKE 'migrations/%' AND NOT steps ? name)
    ORDER BY version DESC, name LIMIT 1;
    IF FOUND THEN
        RAISE 'the database is newer than this Tidings ({version}): it %', obstacle
            USING HINT = 'Upgrade the tidings package.';
    END IF;

    SELECT min(name) INTO obstacle FROM installed_step
    WHERE name LIKE 'migrations/%' AND checksum <> steps -> name ->> 'checksum';
    IF obstacle IS NOT NULL THEN
        RAISE '% was edited after it was applied to this database', obstacle
            USING HINT = 'Restore the file, and make the change in a new migration.';
    END IF;

    -- A migration can drop or outdate any definition, so all of them follow it.
    WITH listed AS (
        SELECT key AS name, (value ->> 'position')::integer AS position,
            installed_step.checksum IS DISTINCT FROM value ->> 'checksum' AS changed,
            key LIKE 'migrations/%' AS is_migration
        FROM jsonb_each(steps) LEFT JOIN installed_step ON installed_step.name = key
    )
    SELECT coalesce(array_agg(name ORDER BY position), ARRAY[]::text[]) INTO due FROM listed
    WHERE changed OR (NOT is_migration AND EXISTS (SELECT FROM listed WHERE changed AND is_migration));

    WHILE cardinality(due) > 0 LOOP
        BEGIN
            step := due[1];
            -- No caller queues behind these two waits, so they can be long. Autovacuum gives way
            -- only after a deadlock check, and workers pause between stages, holding nothing.
            PERFORM set_config('lock_timeout', (deadlock_check + 2000)::text, true);
            EXECUTE (SELECT format('LOCK %s IN SHARE UPDATE EXCLUSIVE MODE',
                                   string_agg(format('%I.%I', schemaname, tablename), ', '))
                     FROM pg_tables
                     WHERE schemaname IN ('tidings', 'tidings_private') AND pg_has_role(tableowner, 'USAGE'));
            PERFORM pg_advisory_xact_lock(hashtextextended('tidings.stages', 0));

            -- DDL that waits for a lock holds up every caller behind it. So wait only briefly, well
            -- short of a caller's deadlock check, then let go of everything and start again.
            PERFORM set_config('lock_timeout', least(100, deadlock_check / 4 + 1)::text, true);
            -- First, or a caller would hold this table while it waits for one that a step has locked.
            IF to_regclass('tidings.event') IS NOT NULL THEN
                LOCK tidings.event IN SHARE ROW EXCLUSIVE MODE;
            END IF;
            FOREACH step IN ARRAY due LOOP
                RAISE INFO 'applying %', step;
                EXECUTE steps -> step ->> 'sql';
                INSERT INTO installed_step (name, checksum, version)
                VALUES (step, steps -> step ->> 'checksum', release)
                ON CONFLICT (name) DO UPDATE SET checksum = excluded.checksum, applied_at = now();
            END LOOP;
            REVOKE ALL ON ALL ROUTINES IN SCHEMA tidings, tidings_private FROM PUBLIC;
            EXIT;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            IF clock_timestamp() > give_up_at THEN
                RAISE 'other transactions kept % from its locks for {patience} seconds', step
                    USING ERRCODE = 'lock_not_available',
                    HINT = 'Nothing was changed. Look in pg_stat_activity for a long transaction '
                        'or a dump, and try again when it has ended.';
            END IF;
            RAISE INFO 'waiting for other transactions to release what % changes', step;
            PERFORM pg_sleep(0.2 + random() * 0.6);
        END;
    END LOOP;

    DELETE FROM installed_step WHERE name LIKE 'functions/%' AND NOT steps ? name;
    UPDATE installed_step SET version = release WHERE version < release;
END
