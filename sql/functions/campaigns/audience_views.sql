CREATE OR REPLACE FUNCTION tidings.set_audience(app text, audience text, view regclass) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
BEGIN
    PERFORM require_app(app), require_watchable(view);
    IF NOT EXISTS (SELECT FROM pg_attribute a WHERE a.attrelid = view AND a.attname = 'recipient') THEN
        PERFORM refuse('invalid', format('%s needs a column "recipient" with the recipients'' ids', view));
    END IF;
    INSERT INTO audience_view (app, name, view) VALUES ($1, $2, $3::text)
    ON CONFLICT ON CONSTRAINT audience_view_pkey DO UPDATE SET view = excluded.view;
END
$$;
COMMENT ON FUNCTION tidings.set_audience IS
    'Lets segments select {"audience": name}: those whose ids are in a view''s column "recipient". The view is read as tidings_watcher, and cannot write.';
GRANT EXECUTE ON FUNCTION tidings.set_audience TO tidings_admin;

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

CREATE OR REPLACE FUNCTION tidings.audiences(app text) RETURNS TABLE (audience text, view text)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT require_app($1);
    SELECT v.name, v.view FROM audience_view v WHERE v.app = $1 ORDER BY v.name;
$$;
COMMENT ON FUNCTION tidings.audiences IS 'The views that an app''s segments may use.';
GRANT EXECUTE ON FUNCTION tidings.audiences TO tidings_reader, tidings_admin, tidings_api;

-- A view that is locked or too slow is a fault of its campaign, not a reason to try again each tick.
CREATE OR REPLACE FUNCTION read_audience(view text) RETURNS SETOF text
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp SET lock_timeout = '5s' AS $$
DECLARE
    most constant integer := 5000000;
    found_rows jsonb[];
BEGIN
    found_rows := read_as_watcher(view, most + 1);
    IF cardinality(found_rows) > most THEN
        RAISE 'it has more than % rows', most;
    ELSIF NOT found_rows[1] ? 'recipient' THEN
        RAISE 'it has no column "recipient"';
    END IF;
    RETURN QUERY SELECT r ->> 'recipient' FROM unnest(found_rows) r;
EXCEPTION WHEN query_canceled OR OTHERS THEN
    PERFORM refuse('conflict', format('the audience view %s could not be read: %s', view, SQLERRM));
END
$$;

CREATE OR REPLACE FUNCTION load_audiences(k campaign) RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    INSERT INTO audience_member (campaign_id, audience, recipient_id)
    SELECT DISTINCT k.id, v.name, r.id
    FROM (SELECT * FROM audience_view w
          WHERE w.app = k.app AND jsonb_path_query_array(k.segment, 'lax $.**.audience[*]') ? w.name OFFSET 0) v,
    read_audience(v.view) listed,
    LATERAL (SELECT x.id FROM recipient x
             WHERE x.external_id = listed AND x.directory = (SELECT a.directory FROM app a WHERE a.name = k.app) OFFSET 0) r
$$;
