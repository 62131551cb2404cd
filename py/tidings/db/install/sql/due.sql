-- Compare the steps with the ledger. A step is due unless the ledger holds its checksum.

-- A statement that declares functions or views, or the statements between two such.
CREATE TYPE migrate_part AS (declares text[], sql text);
CREATE TYPE migrate_step AS (
    name text,
    checksum text,
    kind text,           -- migration, definition or online
    watched regclass[],  -- the catalogues in which it may create more than its parts say that they declare
    parts migrate_part[]
);

CREATE PROCEDURE migrate_check_ledger(steps migrate_step[], release integer[])
LANGUAGE plpgsql AS $$
DECLARE
    obstacle text;
BEGIN
    SELECT CASE WHEN version > release THEN 'is at version ' || array_to_string(version, '.') ELSE 'has ' || name END
    INTO obstacle FROM installed_step
    WHERE version > release
       OR (name LIKE 'migrations/%' AND name NOT LIKE '%.online.sql' AND name NOT IN (SELECT name FROM unnest(steps)))
    ORDER BY version DESC, name LIMIT 1;
    IF FOUND THEN
        RAISE 'the database is newer than this Tidings ({version}): it %', obstacle
            USING HINT = 'Upgrade the tidings package.';
    END IF;

    -- The text of 001_roles.sql in 0.1.0 had the same effect as its corrected text.
    UPDATE installed_step SET checksum = '9a9b505291671ce86cb1245b51b5bedc4a0f8dd7b0b7b8370ef9388ffc62ff63'
    WHERE checksum = '95cdb48c21775f726b5f9f0b9bd814797683cfbd8ca74911d6c0066165762b08';

    SELECT min(name) INTO obstacle FROM installed_step i JOIN unnest(steps) s USING (name)
    WHERE s.kind = 'migration' AND s.checksum <> i.checksum;
    IF obstacle IS NOT NULL THEN
        RAISE '% was edited after it was applied to this database', obstacle
            USING HINT = 'Restore the file, and make the change in a new migration.';
    END IF;
END
$$;

-- The ledger of 0.1.0 does not say what its steps declared.
CREATE PROCEDURE migrate_upgrade_ledger(steps migrate_step[])
LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = 'installed_step'::regclass AND attname = 'objects') THEN
        ALTER TABLE installed_step ADD objects text[];
        UPDATE installed_step SET checksum = '' WHERE starts_with(name, 'functions/');
        UPDATE installed_step SET objects = ARRAY['function tidings_private.likeness']
        WHERE name = 'migrations/011_events.sql';
        INSERT INTO installed_step (name, checksum, version, objects)
        SELECT 'functions/0.1.0', '', ARRAY[0, 1, 0], array_agg(o.name)
        FROM migrate_objects() o LEFT JOIN pg_proc p ON (p.tableoid, p.oid) = (o.catalogue, o.id)
        WHERE o.is_private OR 'search_path=tidings_private, pg_temp' = ANY (p.proconfig)
           OR o.name = 'policy served_by_role on tidings_private.inbox_app'
           OR o.name IN (SELECT unnest(part.declares) FROM unnest(steps) s, unnest(s.parts) part);
    END IF;
END
$$;

-- The names that an earlier run or this release declares.
CREATE FUNCTION migrate_names(steps migrate_step[]) RETURNS text[]
LANGUAGE sql STABLE AS $$
    SELECT ARRAY(SELECT unnest(objects) FROM installed_step
                 UNION SELECT unnest(p.declares) FROM unnest(steps) s, unnest(s.parts) p)
$$;

-- The definitions of which something was dropped or overloaded by hand.
CREATE FUNCTION migrate_damaged() RETURNS SETOF text
LANGUAGE sql STABLE AS $$
    SELECT s.name FROM installed_step s, unnest(s.objects) object
    WHERE NOT starts_with(s.name, 'migrations/')
      AND object NOT IN (SELECT o.name FROM migrate_objects() o GROUP BY o.name HAVING count(*) = 1)
$$;

CREATE FUNCTION migrate_due(steps migrate_step[], kinds text[]) RETURNS SETOF text
LANGUAGE sql STABLE AS $$
    SELECT s.name FROM unnest(steps) WITH ORDINALITY s LEFT JOIN installed_step i USING (name, checksum)
    WHERE s.kind = ANY (kinds) AND i.name IS NULL ORDER BY s.ordinality
$$;

CREATE FUNCTION migrate_removed(steps migrate_step[]) RETURNS SETOF text
LANGUAGE sql STABLE AS $$
    SELECT name FROM installed_step WHERE NOT starts_with(name, 'providers/') EXCEPT SELECT name FROM unnest(steps)
$$;
