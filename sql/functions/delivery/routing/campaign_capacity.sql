-- How many calls a provider's rate lets campaigns make in a span; null without a rate limit.
CREATE OR REPLACE FUNCTION campaign_calls_in(p provider, span interval) RETURNS numeric
LANGUAGE sql IMMUTABLE AS $$
    SELECT ceil(CASE WHEN p.rate_limit = 1 THEN 0.8 ELSE tidings_private.campaign_share(p.rate_limit) END
                * ceil(extract(epoch FROM span) / extract(epoch FROM p.rate_period)))
$$;

-- What an app's campaigns could send on a channel in a span. Null: there is no limit.
CREATE OR REPLACE FUNCTION campaign_capacity(app text, channel text, starts timestamptz, ends timestamptz)
RETURNS bigint
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT CASE WHEN is_pull_channel(campaign_capacity.channel) OR bool_or(day.carried IS NULL) THEN NULL
                ELSE least(coalesce(sum(day.carried), 0), 1e18) END::bigint
    FROM providers_for(channel, app, 'promotional', NULL) p,
         greatest(starts, clock()) AS first,
         generate_series(
             0, least(ceil(extract(epoch FROM least(ends, first + '10 years') - first) / 86400)::integer + 1, 3660)) n,
         hub_midnight(first, n) AS dawn,
         hub_midnight(first, n + 1) AS dusk,
    LATERAL (SELECT least(CASE WHEN dawn <= clock() THEN (quota_capacity(p, true, clock())).free
                               ELSE campaign_share(p.daily_limit) END,
                          campaign_calls_in(p, least(dusk, ends) - greatest(dawn, first))) AS carried) day
    WHERE greatest(dawn, first) < ends
$$;

CREATE OR REPLACE FUNCTION campaign_daily_capacity(app text, channel text) RETURNS bigint
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp
AS $$ SELECT campaign_capacity(app, channel, hub_midnight(clock(), 1), hub_midnight(clock(), 2)) $$;
