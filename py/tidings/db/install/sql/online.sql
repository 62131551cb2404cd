-- The statements of each online migration that is due. It is recorded only after its last, so that it resumes.
WITH step (name, checksum, statements) AS (VALUES

{steps}

), session AS (
    SELECT EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
                   AND (classid::bigint << 32 | objid::bigint) = hashtextextended('tidings migrate online', 0)
    ) AS is_ours
), due AS (
    SELECT step.name,
        ARRAY[format('DO %L', format('BEGIN RAISE INFO %L, %L; END', 'applying %', step.name))]
        -- An interrupted concurrent build leaves an invalid index, which IF NOT EXISTS would take for a finished one.
        || ARRAY(SELECT format('DROP INDEX CONCURRENTLY %s', c.oid::regclass)
                 FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
                 WHERE NOT i.indisvalid AND c.relkind = 'i'
                   AND c.relnamespace IN ('tidings'::regnamespace, 'tidings_private'::regnamespace)
                   AND c.relname = ANY (regexp_split_to_array(array_to_string(step.statements, ' '), '[^a-z0-9_]+')))
        || step.statements
        || format('INSERT INTO installed_step (name, checksum, version) VALUES (%L, %L, %L) '
                  'ON CONFLICT (name) DO UPDATE SET checksum = excluded.checksum, applied_at = now()',
                  step.name, step.checksum, string_to_array('{version}', '.')) AS statements
    FROM step WHERE (step.name, step.checksum) NOT IN (SELECT name, checksum FROM tidings_private.installed_step)
)
SELECT unnest(CASE
    WHEN is_ours THEN
        ARRAY(SELECT statement FROM due, unnest(statements) WITH ORDINALITY s (statement, place)
              ORDER BY name COLLATE "C", place)
        || ARRAY[$$DO 'BEGIN PERFORM pg_advisory_unlock(hashtextextended(''tidings migrate online'', 0)); END'$$,
                 'RESET ALL']
    WHEN EXISTS (SELECT FROM due) THEN ARRAY[$$DO $do$ BEGIN
        RAISE 'online migrations need one session, and this connection is pooled by transaction'
            USING HINT = 'Connect psql to PostgreSQL itself, or run tidings migrate.';
        END $do$ $$]
    END)
FROM session
