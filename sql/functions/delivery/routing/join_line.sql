-- By lane, and within a lane secrets first. Rank 0 is for lines that take turns at probing.
CREATE OR REPLACE FUNCTION rank_of(wanted routing_key) RETURNS integer
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE wanted.lane WHEN 'express' THEN 2 WHEN 'standard' THEN 4 ELSE 6 END - wanted.has_secrets::integer
$$;

-- Gives notifications their places in a line. A new line goes behind those of its rank.
CREATE OR REPLACE FUNCTION take_places(
    wanted routing_key, ids bigint[], causes bigint[], reason text, detail text, expires_at timestamptz, at timestamptz
) RETURNS bigint  -- how many were in it before
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp SET enable_seqscan = off AS $$
#variable_conflict use_variable
DECLARE
    joined waiting_line;
    added integer;
BEGIN
    SELECT * INTO joined FROM waiting_line l WHERE l.routing_key = wanted;
    IF NOT FOUND THEN
        INSERT INTO waiting_line (routing_key, reason, detail, expires_at, rank, bottleneck_id)
        VALUES (wanted, reason, detail, expires_at, rank_of(wanted),
                save_bottleneck(wanted, causes, NULL, '-infinity', at))
        RETURNING * INTO joined;
    END IF;
    INSERT INTO line_place (line_id, notification_id) SELECT joined.id, unnest(ids) ON CONFLICT DO NOTHING;
    GET DIAGNOSTICS added = ROW_COUNT;
    UPDATE waiting_line l
    SET reason = reason, detail = detail, length = l.length + added, expires_at = greatest(l.expires_at, expires_at)
    WHERE l.id = joined.id;
    RETURN joined.length;
END
$$;

-- The caller holds the channel's lock.
CREATE OR REPLACE FUNCTION join_line(
    wanted routing_key, ids bigint[], causes bigint[], reason text, detail text, at timestamptz
) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    ahead bigint := take_places(wanted, ids, causes, reason, detail,
                                (SELECT max(n.expires_at) FROM notification n WHERE n.id = ANY (ids)), at);
    a_day bigint;
BEGIN
    IF reason = 'quota_exhausted' THEN
        SELECT nullif(sum(CASE WHEN wanted.is_campaign THEN campaign_share(p.daily_limit) ELSE p.daily_limit END), 0)
        INTO a_day FROM providers_for(wanted.channel, wanted.app, wanted.class, wanted.platform) p;
    END IF;
    -- The line releases it, so due_at is only when to look again: the day that its place falls on, or its expiry.
    UPDATE notification n
    SET status = 'waiting', reason = reason, detail = detail,
        due_at = least(n.expires_at, CASE
            WHEN a_day IS NULL THEN NULL
            WHEN wanted.has_secrets THEN at + interval '5 seconds'  -- to fail, if the calls in progress spend the quota
            ELSE hub_midnight(at, least(1 + (ahead + w.place - 1) / a_day, 3660)::integer) END)
    FROM unnest(ids) WITH ORDINALITY w (id, place)
    WHERE n.id = w.id;
END
$$;

-- A URL that is well again has no line of its own, or an app with many would get as many shares.
CREATE OR REPLACE FUNCTION merge_into_app_line(waiting waiting_line, causes bigint[], at timestamptz) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp SET enable_seqscan = off AS $$
DECLARE
    wanted routing_key := waiting.routing_key;
BEGIN
    wanted.host := 0;
    wanted.url := NULL;
    PERFORM take_places(wanted, ARRAY(SELECT p.notification_id FROM line_place p WHERE p.line_id = waiting.id),
                        causes, waiting.reason, waiting.detail, waiting.expires_at, at);
    PERFORM delete_lines(ARRAY[waiting.id]);
END
$$;

CREATE OR REPLACE FUNCTION delete_lines(ids bigint[]) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp SET enable_seqscan = off AS $$
BEGIN
    DELETE FROM line_place p WHERE p.line_id = ANY (ids);
    DELETE FROM waiting_line l WHERE l.id = ANY (ids);
END
$$;
