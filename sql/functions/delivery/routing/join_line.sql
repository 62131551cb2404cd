-- The caller holds the channel's lock.
CREATE OR REPLACE FUNCTION join_line(wanted routing_key, ids bigint[], reason text, detail text, at timestamptz)
RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    joined waiting_line;
    added integer;
    a_day bigint;
BEGIN
    INSERT INTO waiting_line (routing_key, reason, detail) VALUES (wanted, reason, detail)
    ON CONFLICT (routing_key) DO UPDATE SET reason = excluded.reason, detail = excluded.detail
    RETURNING * INTO joined;
    INSERT INTO line_place (line_id, notification_id) SELECT joined.id, unnest(ids) ON CONFLICT DO NOTHING;
    GET DIAGNOSTICS added = ROW_COUNT;
    UPDATE waiting_line l
    SET length = l.length + added,
        expires_at = greatest(l.expires_at, (SELECT max(n.expires_at) FROM notification n WHERE n.id = ANY (ids)))
    WHERE l.id = joined.id;

    IF reason = 'quota_exhausted' THEN
        SELECT nullif(sum(CASE WHEN wanted.is_campaign THEN campaign_share(p.daily_limit) ELSE p.daily_limit END), 0)
        INTO a_day FROM providers_for(wanted.channel, wanted.app, wanted.class, wanted.platform) p;
    END IF;
    -- The line releases it, so due_at is only the latest time: the day that its place falls on, or its expiry.
    UPDATE notification n
    SET status = 'waiting', reason = reason, detail = detail,
        due_at = least(n.expires_at, CASE
            WHEN a_day IS NULL THEN NULL
            WHEN wanted.has_secrets THEN at + interval '5 seconds'  -- to fail, if the calls in progress spend the quota
            ELSE hub_midnight(at, least(1 + (joined.length + w.place - 1) / a_day, 3660)::integer) END)
    FROM unnest(ids) WITH ORDINALITY w (id, place)
    WHERE n.id = w.id;
END
$$;

-- Keeps newcomers from taking the capacity that older ones wait for. Returns those whose turn it is,
-- or null if there are none.
CREATE OR REPLACE FUNCTION wait_behind_line(wanted routing_key, ids bigint[], at timestamptz) RETURNS bigint[]
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    ahead record;
    behind bigint[];
BEGIN
    IF wanted.has_secrets OR wanted.tried IS NOT NULL
        OR NOT EXISTS (SELECT FROM waiting_line l WHERE l.routing_key = wanted) THEN
        RETURN ids;
    END IF;
    PERFORM pg_advisory_xact_lock(channel_lock(wanted.channel));
    SELECT l.reason, l.detail, (SELECT min(x.notification_id) FROM line_place x WHERE x.line_id = l.id) AS first
    INTO ahead FROM waiting_line l WHERE l.routing_key = wanted;
    behind := ARRAY(SELECT id FROM unnest(ids) id WHERE id > ahead.first);
    IF behind = '{}' THEN
        RETURN ids;
    END IF;
    PERFORM join_line(wanted, behind, ahead.reason, ahead.detail, at);
    RETURN (SELECT array_agg(id) FROM unnest(ids) id WHERE id <= ahead.first);
END
$$;
