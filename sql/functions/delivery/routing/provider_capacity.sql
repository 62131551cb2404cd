-- Whoever hands out a channel's capacity holds this lock, which makes its limits exact.
CREATE OR REPLACE FUNCTION channel_lock(channel text) RETURNS bigint
LANGUAGE sql IMMUTABLE
AS $$ SELECT hashtextextended('tidings.capacity.' || channel, 0) $$;

CREATE OR REPLACE FUNCTION is_constrained(p provider, host bigint) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
BEGIN
    RETURN p.daily_limit IS NOT NULL OR p.rate_limit IS NOT NULL OR EXISTS (
        SELECT FROM breaker b
        WHERE b.host IN (0, is_constrained.host) AND b.provider_id = p.id AND b.revision = p.revision
          AND is_tripped(b));
END
$$;

-- The tightest of a provider's limits. One snapshot sees each lease or what it became.
CREATE OR REPLACE FUNCTION capacity_at(p provider, wanted routing_key, at timestamptz) RETURNS capacity
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
DECLARE
    limits capacity[] := ARRAY[quota_capacity(p, wanted.is_campaign, at),
                               breaker_capacity(p, wanted.host, (p.id = ANY (wanted.unanswered)) IS TRUE, at),
                               rate_capacity(p, wanted.is_campaign, at)];
BEGIN
    RETURN (SELECT limits[i] FROM generate_subscripts(limits, 1) i ORDER BY (limits[i]).free, i LIMIT 1);
END
$$;

CREATE OR REPLACE FUNCTION calls_in_progress(provider_id integer) RETURNS bigint
LANGUAGE sql STABLE
AS $$ SELECT count(*) FROM tidings_private.lease l WHERE l.provider_id = calls_in_progress.provider_id $$;

-- Campaigns stop once this much of a limit is used, by anything, so that they never take its last places.
CREATE OR REPLACE FUNCTION campaign_share(whole integer) RETURNS integer
LANGUAGE sql IMMUTABLE
AS $$ SELECT (whole::bigint * 4 / 5)::integer $$;

CREATE OR REPLACE FUNCTION spell_time(moment timestamptz) RETURNS text
LANGUAGE sql STABLE
AS $$ SELECT to_char(moment AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS "UTC"') $$;

CREATE OR REPLACE FUNCTION tick_90_forget_routing_state(at timestamptz) RETURNS boolean
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
BEGIN
    IF is_due('forget_routing_state', '1 minute', at) THEN
        DELETE FROM provider_use u WHERE u.quarter < at - interval '2 days';
        DELETE FROM provider_call c
        WHERE NOT EXISTS (SELECT FROM provider p WHERE p.id = c.provider_id AND c.at > at - 2 * p.rate_period);
        DELETE FROM breaker b
        WHERE b.ctid IN (SELECT x.ctid FROM breaker x WHERE x.forget_at <= at FOR UPDATE SKIP LOCKED);
        DELETE FROM last_secret s
        WHERE s.ctid IN (SELECT x.ctid FROM last_secret x WHERE x.next_at <= at FOR UPDATE SKIP LOCKED);
    END IF;
    RETURN false;
END
$$;
