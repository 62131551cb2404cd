-- The columns that differ, as {column: value}. Hidden ones show only that they changed.
CREATE OR REPLACE FUNCTION changed_columns(shown jsonb, other jsonb, hidden text[]) RETURNS jsonb
LANGUAGE sql IMMUTABLE STRICT AS $$
    SELECT jsonb_object_agg(key, CASE WHEN key = ANY (hidden) AND value <> 'null' THEN '"***"' ELSE value END)
    FROM jsonb_each(shown)
    WHERE value <> coalesce(other -> key, 'null') AND key NOT IN ('id', 'recipient_id', 'app')
$$;

-- Arguments: the columns that identify a row, and those whose values stay out of the trail.
CREATE OR REPLACE FUNCTION audit_changes() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp SET timezone = 'UTC' AS $$
DECLARE
    keys text[] := TG_ARGV[0]::text[];
    hidden text[] := TG_ARGV[1]::text[];
    key_of text := (SELECT string_agg(format('t.%I', k), ', ') FROM unnest(keys) k);
    rows_of text := format('SELECT jsonb_build_array(%s) AS key, to_jsonb(t) AS row FROM %%s t', key_of);
    no_rows text := 'SELECT NULL::jsonb AS key, NULL::jsonb AS row WHERE false';
BEGIN
    EXECUTE format($insert$
        INSERT INTO audit (at, actor, action, app, subject, recipient_id, detail)
        SELECT clock(), $1,
               $2 || CASE WHEN o.row IS NULL THEN '.created' WHEN n.row IS NULL THEN '.deleted' ELSE '.changed' END,
               coalesce(x.row ->> 'app', CASE WHEN $2 = 'app' THEN x.row ->> 'name' END,
                        (SELECT a.name FROM app a WHERE a.name = r.directory AND a.directory = r.directory)),
               (SELECT string_agg(CASE WHEN k = 'recipient_id' OR $2 = 'recipient' THEN r.external_id ELSE x.row ->> k END, '/')
                FROM unnest($3) k WHERE k NOT IN ('app', 'only_row')),
               r.id,
               (SELECT coalesce(jsonb_object_agg(side, columns), '{}')
                FROM (VALUES ('from', changed_columns(o.row, coalesce(n.row, '{}'), $4)),
                             ('to', changed_columns(n.row, coalesce(o.row, '{}'), $4))) sides (side, columns)
                WHERE columns IS NOT NULL)
        FROM (%s) o FULL JOIN (%s) n USING (key)
        CROSS JOIN LATERAL (SELECT coalesce(n.row, o.row) AS row) x
        CROSS JOIN LATERAL (SELECT (x.row ->> CASE WHEN $2 = 'recipient' THEN 'id' ELSE 'recipient_id' END)::bigint AS id) who
        LEFT JOIN LATERAL (SELECT id, directory, external_id FROM recipient WHERE id = who.id LIMIT 1) r ON true
        -- What goes with an erased recipient leaves no trace of them.
        WHERE o.row IS DISTINCT FROM n.row AND (who.id IS NULL OR r.id IS NOT NULL)
        $insert$,
        CASE WHEN TG_OP = 'INSERT' THEN no_rows ELSE format(rows_of, 'old_rows') END,
        CASE WHEN TG_OP = 'DELETE' THEN no_rows ELSE format(rows_of, 'new_rows') END)
    USING actor(), TG_TABLE_NAME::text, keys, hidden;
    RETURN NULL;
END
$$;

-- Makes every change to a table write its audit row, whatever route the change takes.
CREATE OR REPLACE FUNCTION audit_table(audited regclass, keys text[], hidden text[] DEFAULT '{}') RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    operation text;
    transition text;
BEGIN
    FOR operation, transition IN VALUES
        ('insert', 'NEW TABLE AS new_rows'),
        ('update', 'OLD TABLE AS old_rows NEW TABLE AS new_rows'),
        ('delete', 'OLD TABLE AS old_rows')
    LOOP
        EXECUTE format('CREATE OR REPLACE TRIGGER %I AFTER %s ON %s REFERENCING %s
                        FOR EACH STATEMENT EXECUTE FUNCTION audit_changes(%L, %L)',
                       'audit_' || operation, operation, audited, transition, keys, hidden);
    END LOOP;
END
$$;
