-- A view's functions run as whoever reads it. So the hub reads it through a definer function that
-- belongs to the view's owner, which only the caller can create.
CREATE OR REPLACE FUNCTION tidings.register_audience(app text, audience text, view regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    hub_owner regrole := (SELECT p.proowner FROM pg_proc p WHERE p.oid = 'tidings.record_audience'::regproc);
    its record;
    reader text;
BEGIN
    SELECT c.relowner::regrole AS owner, c.relnamespace::regnamespace AS schema INTO its FROM pg_class c WHERE c.oid = view;
    IF pg_has_role(its.owner, 'USAGE') IS NOT TRUE THEN
        RAISE SQLSTATE 'TD004' USING MESSAGE = format('only the owner of %s can register it', view);
    ELSIF NOT EXISTS (SELECT FROM pg_attribute a WHERE a.attrelid = view AND a.attname = 'recipient') THEN
        RAISE SQLSTATE 'TD001' USING MESSAGE = format('%s needs a column "recipient" with the recipients'' ids', view);
    END IF;
    reader := format('%s.%I()', its.schema, 'tidings_audience_' || left(md5(view::text), 12));
    EXECUTE format('CREATE OR REPLACE FUNCTION %s RETURNS SETOF text LANGUAGE sql STABLE SECURITY DEFINER
                    SET search_path = pg_catalog, %s, pg_temp AS %L',
                   reader, its.schema, format('SELECT recipient::text FROM %s', view));
    EXECUTE format('ALTER FUNCTION %1$s OWNER TO %2$s; REVOKE ALL ON FUNCTION %1$s FROM PUBLIC;
                    GRANT EXECUTE ON FUNCTION %1$s TO %3$s', reader, its.owner, hub_owner);
    IF NOT has_schema_privilege(hub_owner::oid, its.schema::oid, 'USAGE') THEN
        EXECUTE format('GRANT USAGE ON SCHEMA %s TO %s', its.schema, hub_owner);
    END IF;
    PERFORM tidings.record_audience(app, audience, view, reader::regprocedure);
END
$$;
COMMENT ON FUNCTION tidings.register_audience IS
    'Lets segments select {"audience": name}: those whose ids are in the column "recipient" of a view that you own. It is read with its owner''s rights, and cannot write.';

CREATE OR REPLACE FUNCTION tidings.record_audience(app text, audience text, view regclass, reader regprocedure) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
BEGIN
    PERFORM require_app(app);
    IF NOT EXISTS (SELECT FROM pg_proc p WHERE p.oid = reader AND p.pronargs = 0 AND pg_has_role(session_user, p.proowner, 'MEMBER')) THEN
        PERFORM refuse('forbidden', format('%s is not a function of yours', reader), 'Use tidings.register_audience.');
    END IF;
    PERFORM read_audience(reader::text, 0);
    INSERT INTO audience_view (app, name, view, reader) VALUES ($1, $2, $3::text, $4::text)
    ON CONFLICT ON CONSTRAINT audience_view_pkey DO UPDATE SET view = excluded.view, reader = excluded.reader;
END
$$;
COMMENT ON FUNCTION tidings.record_audience IS 'The last step of register_audience. Call that instead.';
GRANT EXECUTE ON FUNCTION tidings.register_audience, tidings.record_audience TO tidings_admin;

CREATE OR REPLACE FUNCTION tidings.delete_audience(app text, audience text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
BEGIN
    DELETE FROM audience_view v WHERE v.app = $1 AND v.name = $2;
    IF NOT FOUND THEN
        PERFORM refuse('not_found', format('app "%s" has no audience "%s"', app, left(audience, 100)));
    END IF;
END
$$;
COMMENT ON FUNCTION tidings.delete_audience IS 'Forgets a registered audience. The view stays.';
GRANT EXECUTE ON FUNCTION tidings.delete_audience TO tidings_admin, tidings_api;

CREATE OR REPLACE FUNCTION tidings.audiences(app text) RETURNS TABLE (audience text, view text, reader text)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT require_app($1);
    SELECT v.name, v.view, v.reader FROM audience_view v WHERE v.app = $1 ORDER BY v.name;
$$;
COMMENT ON FUNCTION tidings.audiences IS 'The views that an app''s segments may use, and the function that reads each.';
GRANT EXECUTE ON FUNCTION tidings.audiences TO tidings_reader, tidings_admin, tidings_api;

-- Read-only, and rolled back, so that not even a setting which the view changes outlasts it.
CREATE OR REPLACE FUNCTION read_audience(reader text, max bigint DEFAULT NULL) RETURNS text[]
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    ids text[];
BEGIN
    IF NOT EXISTS (SELECT FROM pg_proc p WHERE p.oid = to_regprocedure(reader) AND p.prosecdef) THEN
        RAISE '% is gone, or is no longer SECURITY DEFINER', reader;
    END IF;
    SET LOCAL transaction_read_only = on;
    EXECUTE format('SELECT ARRAY(SELECT * FROM %s LIMIT $1)', reader) INTO ids USING max;
    RAISE SQLSTATE 'TDUND';
EXCEPTION
    WHEN SQLSTATE 'TDUND' THEN
        RETURN ids;
    WHEN OTHERS THEN
        PERFORM refuse('conflict', format('an audience''s view could not be read: %s', SQLERRM),
                       'Put it right, or register it again.');
        RETURN NULL;
END
$$;

CREATE OR REPLACE FUNCTION load_audiences(k campaign) RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    INSERT INTO audience_member (campaign_id, audience, recipient_id)
    SELECT DISTINCT k.id, v.name, r.id
    FROM audience_view v, unnest(read_audience(v.reader)) listed,
    LATERAL (SELECT x.id FROM recipient x
             WHERE x.external_id = listed AND x.directory = (SELECT a.directory FROM app a WHERE a.name = k.app) OFFSET 0) r
    WHERE v.app = k.app AND jsonb_path_query_array(k.segment, 'lax $.**.audience[*]') ? v.name
$$;
