-- Repair a hub that has its tables but none of its rows, as a schema-only dump or a TRUNCATE of every table leaves it.

CREATE FUNCTION migrate_schemas() RETURNS SETOF pg_namespace
LANGUAGE sql STABLE
AS $$ SELECT * FROM pg_namespace WHERE nspname IN ('tidings', 'tidings_private', 'tidings_pgmq') $$;

CREATE FUNCTION migrate_relations() RETURNS SETOF pg_class
LANGUAGE sql STABLE
AS $$ SELECT * FROM pg_class WHERE relnamespace IN (SELECT oid FROM migrate_schemas()) AND NOT relispartition $$;

CREATE FUNCTION migrate_is_emptied() RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    IF to_regclass('hub') IS NULL THEN
        RETURN false;
    ELSIF NOT EXISTS (SELECT FROM installed_step WHERE starts_with(name, 'migrations/')) THEN
        RETURN true;
    END IF;
    -- The ledger may have been spared. A run with nothing to do must not wait to find that out.
    LOCK hub IN ACCESS SHARE MODE NOWAIT;
    RETURN NOT EXISTS (SELECT FROM hub);
EXCEPTION WHEN lock_not_available THEN
    RETURN false;
END
$$;

CREATE PROCEDURE migrate_require_no_rows()
LANGUAGE plpgsql AS $$
DECLARE
    relation regclass;
    has_rows boolean;
    filled text[];
BEGIN
    FOR relation IN SELECT oid FROM migrate_relations()
                    WHERE relkind IN ('r', 'p') AND oid <> 'installed_step'::regclass AND pg_has_role(relowner, 'USAGE')
                    ORDER BY relnamespace::regnamespace::text, relname
    LOOP
        EXECUTE format('SELECT EXISTS (TABLE %s)', relation) INTO has_rows;
        IF has_rows THEN
            filled := filled || (pg_identify_object('pg_class'::regclass, relation, 0)).identity;
        END IF;
    END LOOP;
    IF filled IS NOT NULL THEN
        RAISE 'this hub has lost the rows of tidings_private.%, but other tables still have theirs',
              CASE WHEN EXISTS (SELECT FROM installed_step WHERE starts_with(name, 'migrations/'))
                   THEN 'hub' ELSE 'installed_step' END
            USING ERRCODE = 'object_not_in_prerequisite_state',
            DETAIL = format('These have rows: %s.', array_to_string(filled, ', ')),
            HINT = 'Restore the lost rows from a backup. If this is only a test database, empty the other tables too, '
                'and run migrate again.';
    END IF;
END
$$;

-- The migrations that made these tables. 0.1.0 left no word of them in the schema.
CREATE FUNCTION migrate_past(steps migrate_step[]) RETURNS migrate_step[]
LANGUAGE plpgsql AS $$
DECLARE
    latest integer := 34;
BEGIN
    IF to_regprocedure('latest_migration()') IS NOT NULL THEN
        latest := latest_migration();
    END IF;
    IF latest > (SELECT max(substring(name FROM '^migrations/(\d+)')::integer) FROM unnest(steps)) THEN
        RAISE 'the database is newer than this Tidings ({version}): it has migration %', latest
            USING HINT = 'Upgrade the tidings package.';
    END IF;
    RETURN ARRAY(SELECT s FROM unnest(steps) s
                 WHERE kind = 'migration' AND substring(name FROM '^migrations/(\d+)')::integer <= latest);
END
$$;

-- Statements that write the hub's rows. The inserts are one statement, so foreign keys put them in no order.
CREATE FUNCTION migrate_dump_rows() RETURNS SETOF text
LANGUAGE plpgsql AS $$
DECLARE
    relation regclass;
    content jsonb;
    inserts text[];
BEGIN
    FOR relation IN SELECT oid FROM migrate_relations() WHERE relkind IN ('r', 'p') LOOP
        EXECUTE format('SELECT jsonb_agg(whole_row) FROM %s whole_row', relation) INTO content;
        CONTINUE WHEN content IS NULL;
        inserts := inserts || format(
            'rows_%1$s AS (INSERT INTO %2$s (%3$s) OVERRIDING SYSTEM VALUE '
            'SELECT %3$s FROM jsonb_populate_recordset(NULL::%2$s, %4$L))',
            relation::oid, (pg_identify_object('pg_class'::regclass, relation, 0)).identity,
            (SELECT string_agg(quote_ident(attname), ', ') FROM pg_attribute
             WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped AND attgenerated = ''), content);
    END LOOP;
    RETURN NEXT format('WITH %s SELECT', array_to_string(inserts, ', '));
    RETURN QUERY SELECT format('SELECT setval(%1$L, greatest(last_value, %2$s)) FROM %1$s',
                               format('%I.%I', schemaname, sequencename), last_value)
                 FROM pg_sequences
                 WHERE schemaname IN (SELECT nspname FROM migrate_schemas()) AND last_value IS NOT NULL;
END
$$;

-- Statements that set the hub's privileges, which a dump can leave out too.
CREATE FUNCTION migrate_dump_grants() RETURNS SETOF text
LANGUAGE sql STABLE AS $$
    WITH object (kind, name, on_column, grants) AS (
        SELECT 'SCHEMA', quote_ident(nspname), NULL::name, nspacl FROM migrate_schemas()
        UNION ALL
        SELECT 'TABLE', oid::regclass::text, NULL, relacl FROM migrate_relations()
        UNION ALL
        SELECT 'TABLE', attrelid::regclass::text, attname, attacl FROM pg_attribute
        WHERE attrelid IN (SELECT oid FROM migrate_relations()) AND NOT attisdropped
        UNION ALL
        SELECT 'ROUTINE', oid::regprocedure::text, NULL, proacl FROM pg_proc
        WHERE pronamespace IN (SELECT oid FROM migrate_schemas())
    )
    SELECT format('REVOKE ALL ON ROUTINE %s FROM PUBLIC', name) FROM object
    WHERE kind = 'ROUTINE' AND grants IS NOT NULL AND NOT EXISTS (SELECT FROM aclexplode(grants) WHERE grantee = 0)
    UNION ALL
    SELECT format('GRANT %s %s ON %s %s TO %s', a.privilege_type, '(' || quote_ident(on_column) || ')', kind, name,
                  CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END)
    FROM object, aclexplode(grants) a WHERE a.grantee <> a.grantor
    UNION ALL
    SELECT format('ALTER DEFAULT PRIVILEGES IN SCHEMA %I GRANT %s ON %s TO %s', n.nspname, a.privilege_type,
                  CASE d.defaclobjtype WHEN 'S' THEN 'SEQUENCES' ELSE 'TABLES' END, a.grantee::regrole)
    FROM pg_default_acl d JOIN migrate_schemas() n ON n.oid = d.defaclnamespace, aclexplode(d.defaclacl) a
    WHERE d.defaclobjtype IN ('r', 'S')
$$;

-- Move the hub out of the way, and leave its schemas as a first installation finds them.
CREATE PROCEDURE migrate_set_aside()
LANGUAGE plpgsql AS $$
DECLARE
    private CONSTANT regnamespace := 'tidings_private';
    statement text;
BEGIN
    FOREACH statement IN ARRAY ARRAY(
        SELECT format('ALTER SCHEMA %I RENAME TO %I', nspname, nspname || '_set_aside') FROM migrate_schemas())
    LOOP
        EXECUTE statement;
    END LOOP;
    CREATE SCHEMA tidings;
    CREATE SCHEMA tidings_private;
    CREATE TABLE installed_step (LIKE tidings_private_set_aside.installed_step INCLUDING ALL);
    FOREACH statement IN ARRAY ARRAY(
        SELECT 'ROUTINE ' || oid::regprocedure FROM pg_proc
        WHERE pronamespace = private AND starts_with(proname, 'migrate_')
        UNION ALL
        SELECT 'TYPE ' || oid::regtype FROM pg_type WHERE typnamespace = private AND starts_with(typname, 'migrate_'))
    LOOP
        EXECUTE format('ALTER %s SET SCHEMA tidings_private', statement);
    END LOOP;
    CALL migrate_install_pgmq();
END
$$;

-- Runs the migrations in empty schemas, notes the rows and grants that they leave, and undoes it all.
CREATE FUNCTION migrate_rehearse(migrations migrate_step[], release integer[]) RETURNS text[]
LANGUAGE plpgsql AS $$
DECLARE
    is_of_0_1_0 CONSTANT boolean := to_regprocedure('latest_migration()') IS NULL;
    step migrate_step;
    statements text[];
BEGIN
    CALL migrate_set_aside();
    FOREACH step IN ARRAY migrations LOOP
        CALL migrate_apply(step, ARRAY[]::text[], release);
    END LOOP;
    IF is_of_0_1_0 THEN  -- which kept its queues elsewhere
        ALTER SCHEMA tidings_pgmq RENAME TO tidings_pgmq_unused;
    END IF;
    statements := ARRAY(SELECT migrate_dump_rows() UNION ALL SELECT migrate_dump_grants());
    RAISE SQLSTATE 'TDM00';
EXCEPTION WHEN SQLSTATE 'TDM00' THEN
    RETURN statements;
END
$$;

-- The tables stay, and so does whatever the user has built on them. Every definition is due afterwards.
CREATE PROCEDURE migrate_repair(steps migrate_step[], release integer[])
LANGUAGE plpgsql AS $$
DECLARE
    past CONSTANT migrate_step[] := migrate_past(steps);
    statement text;
    object migrate_object;
BEGIN
    DELETE FROM installed_step WHERE NOT starts_with(name, 'functions/');
    UPDATE installed_step SET checksum = '';
    -- A first installation writes its rows before it has triggers.
    FOR object IN SELECT * FROM migrate_objects() WHERE catalogue = 'pg_trigger'::regclass AND is_private LOOP
        CALL migrate_drop(object, ARRAY[]::text[]);
    END LOOP;
    -- No dump holds roles, and the rehearsal would take back those that it made.
    FOREACH statement IN ARRAY ARRAY(SELECT (parts[1]).sql FROM unnest(past) WHERE name LIKE '%\_roles.sql')
                               || migrate_rehearse(past, release)
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
