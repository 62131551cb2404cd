-- Leases each notification to a provider, or puts it to wait. Returns the token of the leases.
CREATE OR REPLACE FUNCTION route_notifications(ids bigint[], at timestamptz) RETURNS bigint
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    token bigint := nextval('lease_token');
    alike record;
BEGIN
    -- In order of channel, which is the order of the locks.
    FOR alike IN SELECT *
                 FROM routing_keys_of(ids) d ORDER BY (d.routing_key).channel, (d.routing_key).lane, d.members[1] LOOP
        PERFORM route_group(alike.routing_key, wait_behind_line(alike.routing_key, alike.members, at), token, at);
    END LOOP;
    RETURN token;
END
$$;

CREATE OR REPLACE FUNCTION routing_keys_of(ids bigint[]) RETURNS TABLE (routing_key routing_key, members bigint[])
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
DECLARE
    any_secret boolean := EXISTS (SELECT FROM event_secret);
    any_host_tripped boolean := EXISTS (SELECT FROM breaker b WHERE b.host <> 0 AND is_tripped(b));
BEGIN
    RETURN QUERY
    SELECT (g.channel, g.lane, g.has_secrets, g.is_campaign, g.app, g.class, g.platform, coalesce(g.host, 0), g.tried,
            CASE WHEN g.tried IS NOT NULL THEN revisions_of(g.tried) END, g.unanswered)::routing_key, g.ids
    FROM (SELECT n.channel, n.lane, n.app, n.class, n.tried, n.unanswered,
                 n.campaign_id IS NOT NULL OR n.type = 'tidings.digest' AS is_campaign,
                 CASE WHEN any_secret AND n.class = 'transactional'
                      THEN (SELECT true FROM event_secret s WHERE s.event_id = n.event_id) END IS TRUE AS has_secrets,
                 CASE WHEN n.channel = 'push' THEN platform_of(n.recipient_id, n.contact_id)
                      WHEN n.type = 'tidings.callback' THEN 'callback' END AS platform,
                 CASE WHEN any_host_tripped
                      THEN (SELECT b.host FROM breaker b WHERE b.host = host_key(n.address) AND is_tripped(b) LIMIT 1)
                 END AS host,
                 array_agg(n.id) AS ids
          FROM (SELECT * FROM notification x WHERE x.id = ANY (routing_keys_of.ids) ORDER BY x.id) n
          GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10) g;
END
$$;

-- Gives each provider in turn as many as it has capacity for.
CREATE OR REPLACE FUNCTION route_group(wanted routing_key, ids bigint[], token bigint, at timestamptz) RETURNS void
LANGUAGE plpgsql STRICT SET search_path = tidings_private, pg_temp AS $$
DECLARE
    p provider;
    first_choice text;
    last_called integer := wanted.tried[cardinality(wanted.tried)];
    repeat_at integer := CASE WHEN last_called = ANY (wanted.unanswered) THEN last_called END;
    available capacity;
    taken bigint[];
    passed_over text[] := '{}'::text[];
    obstacles capacity[] := '{}'::capacity[];
BEGIN
    FOR p IN SELECT * FROM providers_for(wanted.channel, wanted.app, wanted.class, wanted.platform) LOOP
        first_choice := coalesce(first_choice, p.name);
        CONTINUE WHEN NOT may_still_call(p.id, wanted.tried, wanted.unanswered) OR p.id <> repeat_at;
        repeat_at := NULL;
        available := NULL;
        IF is_constrained(p, wanted.host) THEN
            PERFORM pg_advisory_xact_lock(channel_lock(p.channel));
            available := capacity_at(p, wanted, at);
        END IF;
        taken := ids[:coalesce(available.free, cardinality(ids))];
        IF taken <> '{}' THEN
            PERFORM lease_notifications(taken, p, nullif(first_choice, p.name), wanted.host, token, at);
            IF obstacles <> '{}' THEN
                PERFORM record_passed_over(taken, passed_over, obstacles, at);
            END IF;
        END IF;
        ids := ids[cardinality(taken) + 1:];
        IF ids = '{}' THEN
            RETURN;
        END IF;
        passed_over := passed_over || p.name::text;
        obstacles := obstacles || available;
    END LOOP;
    PERFORM put_to_wait(wanted, ids, obstacles, at);
END
$$;

CREATE OR REPLACE FUNCTION record_passed_over(ids bigint[], providers text[], obstacles capacity[], at timestamptz)
RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    FOR i IN 1 .. cardinality(providers) LOOP
        INSERT INTO attempt (notification_id, at, provider, result, detail)
        SELECT unnest(ids), record_passed_over.at, providers[i], 'skipped',
               (obstacles[i]).reason || ': ' || (obstacles[i]).detail;
    END LOOP;
END
$$;
