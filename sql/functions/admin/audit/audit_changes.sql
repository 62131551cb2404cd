-- The columns that differ, as {column: value}. Hidden ones show only that they changed.
CREATE OR REPLACE FUNCTION changed_columns(shown jsonb, other jsonb, hidden text[]) RETURNS jsonb
LANGUAGE sql IMMUTABLE STRICT AS $$
    SELECT jsonb_object_agg(key, CASE WHEN key = ANY (hidden) AND value <> 'null' THEN '"***"' ELSE value END)
    FROM jsonb_each(shown)
    WHERE value <> coalesce(other -> key, 'null') AND key NOT IN ('id', 'recipient_id', 'app')
$$;

-- SQL for {side: changed_columns(shown, other)}, or {} if none differ. It is written out column by column as
-- text, which is several times faster than taking each row apart as JSON. Without `other`, nulls are left out.
CREATE OR REPLACE FUNCTION audit_side_sql(side text, columns name[], hidden text[], shown text, other text) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    name text;
    value text;
    members text[] := ARRAY['NULL'];
BEGIN
    FOREACH name IN ARRAY columns LOOP
        CONTINUE WHEN name IN ('id', 'recipient_id', 'app');
        value := format('nullif(to_json(%s.%I)::text, ''null'')', shown, name);
        IF name = ANY (hidden) THEN
            value := format('CASE WHEN %s IS NOT NULL THEN ''"***"'' END', value);
        END IF;
        IF other IS NOT NULL THEN
            value := format($sql$
                CASE WHEN coalesce(to_jsonb(%1$s.%3$I), 'null') <> coalesce(to_jsonb(%2$s.%3$I), 'null')
                     THEN coalesce(%4$s, 'null') END$sql$, shown, other, name, value);
        END IF;
        members := members || format('%L || %s', to_json(name)::text || ':', value);
    END LOOP;
    RETURN format($sql$coalesce('{"%s":{' || nullif(concat_ws(',', %s), '') || '}}', '{}')::jsonb$sql$,
                  side, array_to_string(members, ', '));
END
$$;

-- The hub keeps these for its own speed, and nobody sets them.
CREATE OR REPLACE FUNCTION unaudited_columns() RETURNS text[]
LANGUAGE sql IMMUTABLE
AS $$ SELECT '{in_sequence,is_being_deleted}'::text[] $$;

-- SQL for the changed rows as `x`, with their action and detail. An update of a key deletes one row and creates
-- another.
CREATE OR REPLACE FUNCTION audited_rows_sql(operation text, columns name[], keys text[], hidden text[]) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF operation = 'INSERT' THEN
        RETURN format('SELECT ''.created'' AS audit_action, %s AS audit_detail, n.* FROM touched_rows n',
                      audit_side_sql('to', columns, hidden, 'n', NULL));
    ELSIF operation = 'DELETE' THEN
        RETURN format('SELECT ''.deleted'' AS audit_action, %s AS audit_detail, o.* FROM touched_rows o',
                      audit_side_sql('from', columns, hidden, 'o', NULL));
    END IF;
    RETURN format($sql$
        SELECT CASE WHEN o.audit_key IS NULL THEN '.created' WHEN n.audit_key IS NULL THEN '.deleted'
                    ELSE '.changed' END AS audit_action,
               CASE WHEN o.audit_key IS NULL THEN '{}' ELSE %1$s END
               || CASE WHEN n.audit_key IS NULL THEN '{}' ELSE %2$s END AS audit_detail, %3$s
        FROM (SELECT jsonb_build_array(%4$s) AS audit_key, * FROM old_rows) o
        FULL JOIN (SELECT jsonb_build_array(%4$s) AS audit_key, * FROM touched_rows) n USING (audit_key)
        WHERE to_jsonb(o) - unaudited_columns() IS DISTINCT FROM to_jsonb(n) - unaudited_columns()$sql$,
        audit_side_sql('from', columns, hidden, 'o', 'n'), audit_side_sql('to', columns, hidden, 'n', 'o'),
        (SELECT string_agg(format('coalesce(n.%1$I, o.%1$I) AS %1$I', c), ', ') FROM unnest(columns) c
         WHERE c = ANY (keys || '{app,recipient_id,tenant}')),
        (SELECT string_agg(quote_ident(k), ', ') FROM unnest(keys) k));
END
$$;

-- Arguments: the columns that identify a row, and those whose values stay out of the trail.
CREATE OR REPLACE FUNCTION audit_changes() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp SET timezone = 'UTC' AS $$
DECLARE
    keys text[] := TG_ARGV[0]::text[];
    columns name[];
    owner text;  -- the column that says whose row it is
    app text;
    tenant text;
    subject text;
BEGIN
    IF NOT EXISTS (SELECT FROM touched_rows) THEN
        RETURN NULL;
    END IF;
    columns := ARRAY(SELECT a.attname FROM pg_attribute a
                     WHERE a.attrelid = TG_RELID AND a.attnum > 0 AND NOT a.attisdropped
                       AND a.attname <> ALL (unaudited_columns()));
    owner := CASE WHEN TG_TABLE_NAME = 'recipient' THEN 'id'
                  WHEN 'recipient_id' = ANY (columns) THEN 'recipient_id' END;
    app := CASE WHEN 'app' = ANY (columns) THEN 'x.app' WHEN TG_TABLE_NAME = 'app' THEN 'x.name'
                                                        WHEN owner IS NULL THEN 'NULL'
                ELSE '(SELECT a.name FROM app a WHERE a.name = r.directory AND a.directory = r.directory)' END;
    tenant := CASE WHEN 'tenant' = ANY (columns) THEN 'x.tenant' WHEN TG_TABLE_NAME = 'tenant' THEN 'x.id' END;
    -- Every setting passes here. A no outlasts its tenant, so it is still taken.
    IF tenant IS NOT NULL AND TG_OP <> 'DELETE' AND TG_TABLE_NAME <> 'address_opt_out'
        AND EXISTS (SELECT FROM deletion) THEN
        EXECUTE format($q$SELECT refuse_if_being_deleted(x.app, %1$s) FROM touched_rows x
                          WHERE %1$s IS NOT NULL AND to_jsonb(x) ->> 'frequency' IS DISTINCT FROM 'off'$q$, tenant);
    END IF;
    SELECT string_agg(CASE WHEN k = owner THEN 'r.external_id' ELSE format('x.%I', k) END, ', ') INTO subject
    FROM unnest(keys) k WHERE k NOT IN ('app', 'only_row');

    EXECUTE format($insert$
        INSERT INTO audit (at, actor, action, app, subject, recipient_id, tenant, detail, token_id)
        SELECT $1, $2, $3 || x.audit_action, %s, nullif(concat_ws('/', %s), ''), %s, %s, x.audit_detail, $4
        FROM (%s) x %s$insert$,
        app, coalesce(subject, 'NULL'), CASE WHEN owner IS NULL THEN 'NULL' ELSE 'r.id' END, coalesce(tenant, 'NULL'),
        audited_rows_sql(TG_OP, columns, keys, TG_ARGV[1]::text[]),
        -- What goes with an erased recipient leaves no trace of them.
        ', LATERAL (SELECT id, directory, external_id FROM recipient WHERE id = x.' || owner || ' LIMIT 1) r')
    USING clock(), actor(), TG_TABLE_NAME::text, acting_token();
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
        ('insert', 'NEW TABLE AS touched_rows'),
        ('update', 'OLD TABLE AS old_rows NEW TABLE AS touched_rows'),
        ('delete', 'OLD TABLE AS touched_rows')
    LOOP
        EXECUTE format('CREATE OR REPLACE TRIGGER %I AFTER %s ON %s REFERENCING %s
                        FOR EACH STATEMENT EXECUTE FUNCTION audit_changes(%L, %L)',
                       'audit_' || operation, operation, audited, transition, keys, hidden);
    END LOOP;
    PERFORM require_triggers(audited);
END
$$;
