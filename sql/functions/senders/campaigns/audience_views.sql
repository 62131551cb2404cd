CREATE OR REPLACE FUNCTION tidings.set_audience(app text, audience text, view regclass) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
BEGIN
    PERFORM require_app(app), require_watchable(view);
    IF NOT EXISTS (SELECT FROM pg_attribute a WHERE a.attrelid = view AND a.attname = 'recipient') THEN
        PERFORM refuse('invalid', format('%s needs a column "recipient" with the recipients'' ids', view));
    END IF;
    INSERT INTO audience_view (app, name, view) VALUES (app, audience, view::text)
    ON CONFLICT ON CONSTRAINT audience_view_pkey DO UPDATE SET view = excluded.view;
END
$$;
COMMENT ON FUNCTION tidings.set_audience IS
    'Lets segments select {"audience": name}: those whose ids are in a view''s column "recipient". '
    'The view is read as tidings_watcher, and cannot write.';
GRANT EXECUTE ON FUNCTION tidings.set_audience TO tidings_admin;

CREATE OR REPLACE FUNCTION tidings.delete_audience(app text, audience text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
BEGIN
    DELETE FROM audience_view v WHERE v.app = app AND v.name = audience;
    IF NOT FOUND THEN
        PERFORM refuse_missing(app, 'audience', audience);
    END IF;
END
$$;
COMMENT ON FUNCTION tidings.delete_audience IS 'Forgets a registered audience. The view stays.';
GRANT EXECUTE ON FUNCTION tidings.delete_audience TO tidings_admin, tidings_api;

CREATE OR REPLACE FUNCTION tidings.audiences(app text) RETURNS TABLE (audience text, view text)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT require_app(app);
    SELECT v.name, v.view FROM audience_view v WHERE v.app = audiences.app ORDER BY v.name;
$$;
COMMENT ON FUNCTION tidings.audiences IS 'The views that an app''s segments may use.';
GRANT EXECUTE ON FUNCTION tidings.audiences TO tidings_reader, tidings_admin, tidings_api;

-- An expression, since tidings_watcher can call none of the hub's functions.
CREATE OR REPLACE FUNCTION bucket_sql(id_sql text) RETURNS text
LANGUAGE sql IMMUTABLE
AS $$ SELECT format('(hashtext(%s COLLATE "C") & 32767)', id_sql) $$;

CREATE OR REPLACE FUNCTION views_of(k campaign) RETURNS SETOF audience_view
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp
AS $$ SELECT * FROM audience_view v
      WHERE v.app = k.app AND jsonb_path_query_array(k.segment, 'lax $.**.audience[*]') ? v.name $$;

-- One statement reads a view, so that its rows are those of one moment.
CREATE OR REPLACE FUNCTION load_audiences(k campaign) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp SET work_mem = '64MB' SET lock_timeout = '5s' AS $$
DECLARE
    most constant integer := 2000000;
    v audience_view;
    buckets jsonb[];
BEGIN
    FOR v IN SELECT * FROM views_of(k) LOOP
        buckets := read_as_watcher(format(
            '(SELECT %s AS bucket, array_agg(id) AS recipients
              FROM (SELECT w.recipient::text AS id FROM %s w WHERE w.recipient IS NOT NULL LIMIT %s) listed
              GROUP BY 1)',
            bucket_sql('id'), v.view, most + 1), most, k.id);
        IF (SELECT sum(jsonb_array_length(b -> 'recipients')) FROM unnest(buckets) b) > most THEN
            RAISE 'it has more than % rows', most;
        END IF;
        INSERT INTO audience_bucket (campaign_id, audience, bucket, recipients)
        SELECT k.id, v.name, (b -> 'bucket')::integer, b -> 'recipients' FROM unnest(buckets) b;
    END LOOP;
EXCEPTION WHEN OTHERS THEN
    PERFORM refuse('conflict', format('the audience view %s could not be read: %s', v.view, SQLERRM));
END
$$;

CREATE OR REPLACE FUNCTION campaigns_awaiting_views() RETURNS SETOF campaign
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT c.* FROM campaign_run r JOIN campaign c ON c.id = r.campaign_id
    WHERE r.scan_until IS NULL AND is_being_written_down(c, clock()) AND EXISTS (SELECT FROM views_of(c))
    ORDER BY c.id;
END
$$;

-- Each campaign has one reader. The second look sees what the last one did.
CREATE OR REPLACE FUNCTION claim_campaign_views(app text) RETURNS campaign
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    k campaign;
BEGIN
    FOR k IN SELECT * FROM campaigns_awaiting_views() c WHERE (c.app <> claim_campaign_views.app) IS NOT TRUE LOOP
        CONTINUE WHEN is_campaign_locked(k.id);
        CONTINUE WHEN NOT pg_try_advisory_xact_lock(hashtextextended('tidings.read_campaign_views', k.id));
        IF EXISTS (SELECT FROM campaigns_awaiting_views() c WHERE c.id = k.id) THEN
            RETURN k;
        END IF;
    END LOOP;
    RETURN NULL;
END
$$;

-- Not a step of the tick, which a slow view would hold up. The campaign is locked only at the end,
-- so that it can be paused or cancelled meanwhile.
CREATE OR REPLACE FUNCTION tidings.read_campaign_views(app text DEFAULT NULL) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp SET timezone = 'UTC' SET jit = off AS $$
DECLARE
    allowed interval := current_setting('statement_timeout')::interval;
    k campaign := claim_campaign_views(app);
    problem text;
BEGIN
    IF k.id IS NULL THEN
        RETURN false;
    END IF;
    BEGIN
        PERFORM load_audiences(k);
        PERFORM FROM campaign c WHERE c.id = k.id FOR NO KEY UPDATE;
        PERFORM begin_campaign_scan(k.id);
        DELETE FROM audience_bucket b
        WHERE b.campaign_id = k.id AND NOT EXISTS (SELECT FROM campaign_run r WHERE r.campaign_id = k.id);
    EXCEPTION
        WHEN query_canceled THEN
            -- A worker that stops also cancels its statement, which is no fault of the view.
            IF allowed = '0' OR clock_timestamp() - statement_timestamp() < allowed THEN
                RAISE;
            END IF;
            problem := format('its audience views could not be read within %s seconds',
                              extract(epoch FROM allowed)::float8);
        WHEN OTHERS THEN
            problem := SQLERRM;
    END;
    PERFORM pause_for_error(k.id, problem) WHERE problem IS NOT NULL;
    RETURN true;
END
$$;
COMMENT ON FUNCTION tidings.read_campaign_views IS
    'Reads the audience views of one campaign that has started, of one app or of any; false if none needs that. '
    'Set statement_timeout first: a campaign whose views take longer is paused.';
GRANT EXECUTE ON FUNCTION tidings.read_campaign_views TO tidings_worker, tidings_admin;

-- It keeps no lock, so that a pause need not wait for the views. The tick's own is soon gone.
CREATE OR REPLACE FUNCTION is_campaign_locked(id bigint) RETURNS boolean
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp SET lock_timeout = '50ms' AS $$
BEGIN
    PERFORM FROM campaign k WHERE k.id = is_campaign_locked.id FOR NO KEY UPDATE;
    RAISE 'roll back';
EXCEPTION
    WHEN lock_not_available THEN RETURN true;
    WHEN raise_exception THEN RETURN false;
END
$$;

CREATE OR REPLACE FUNCTION purge_90_audience_buckets(who traces) RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    UPDATE audience_bucket b SET recipients = b.recipients - who.external_id
    FROM campaign k
    WHERE k.app = ANY (who.apps) AND b.campaign_id = k.id AND b.recipients ? who.external_id
$$;
