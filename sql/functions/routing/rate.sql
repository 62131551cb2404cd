-- A sliding window: no span of rate_period holds more than rate_limit calls.
CREATE OR REPLACE FUNCTION rate_room(p provider, is_campaign boolean, at timestamptz) RETURNS room
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    free integer;
    -- Four fifths of one call is one call in five quarters of the period.
    campaign_period interval := p.rate_period * CASE WHEN p.rate_limit = 1 THEN 1.25 ELSE 1 END;
BEGIN
    IF p.rate_limit IS NULL THEN
        RETURN NULL;
    END IF;
    SELECT least(p.rate_limit - coalesce(sum(c.calls) FILTER (WHERE c.at > at - p.rate_period), 0),
                 CASE WHEN is_campaign
                      THEN greatest(campaign_share(p.rate_limit), 1) - coalesce(sum(c.calls) FILTER (WHERE c.is_campaign), 0) END)
    INTO free FROM provider_call c WHERE c.provider_id = p.id AND c.at > at - campaign_period;
    RETURN (greatest(free, 0), 'provider_rate',
            format('"%s" is at its rate of %s calls in %s s', p.name, p.rate_limit, extract(epoch FROM p.rate_period)::float8),
            false)::room;
END
$$;

CREATE OR REPLACE FUNCTION count_calls(p provider, calls integer, is_campaign boolean, at timestamptz) RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    INSERT INTO provider_call (provider_id, calls, is_campaign, at) SELECT p.id, $2, $3, $4 WHERE p.rate_limit IS NOT NULL
$$;
