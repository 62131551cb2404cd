-- Lines are grouped by what holds them up, and a group sleeps until that can have changed. So a turn costs the same
-- however many lines wait. The callers of these functions hold the channel's lock.

-- Part of each bottleneck's id, so that every line is looked at again after a change.
CREATE OR REPLACE FUNCTION settings_hash(channel text) RETURNS bigint
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
BEGIN
    RETURN (SELECT hashtextextended(h.time_zone, 0) FROM hub h)
           # (SELECT coalesce(bit_xor(hash_record_extended(p, 0)), 0) FROM provider p
              WHERE p.channel = settings_hash.channel);
END
$$;

CREATE OR REPLACE FUNCTION bottleneck_id(wanted routing_key, causes bigint[], settings bigint) RETURNS bigint
LANGUAGE sql IMMUTABLE AS $$
    SELECT hash_array_extended(
        causes || ARRAY[hashtextextended(wanted.channel, wanted.is_campaign::integer), settings]
               || wanted.unanswered::bigint[], 0)
$$;

CREATE OR REPLACE FUNCTION save_bottleneck(
    wanted routing_key, causes bigint[], settings bigint, check_at timestamptz, at timestamptz
) RETURNS bigint
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    id bigint := bottleneck_id(wanted, causes, settings);
BEGIN
    INSERT INTO bottleneck AS b (id, channel, causes, is_campaign, settings, checked_at, check_at)
    VALUES (id, wanted.channel, causes, wanted.is_campaign, settings, at, check_at)
    ON CONFLICT ON CONSTRAINT bottleneck_pkey DO UPDATE
        SET settings = excluded.settings, checked_at = at, check_at = excluded.check_at
        WHERE b.check_at <> excluded.check_at;
    RETURN id;
END
$$;

CREATE OR REPLACE FUNCTION wake_for_breakers(channel text) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp
SET enable_seqscan = off SET enable_bitmapscan = on SET jit = off AS $$
#variable_conflict use_variable
BEGIN
    WITH changed AS (DELETE FROM breaker_change c WHERE c.channel = channel RETURNING c.causes)
    UPDATE bottleneck b SET check_at = '-infinity'
    WHERE b.id = ANY (ARRAY(SELECT x.id FROM changed c,
                            LATERAL (SELECT y.id FROM bottleneck y WHERE y.causes && c.causes OFFSET 0) x));
END
$$;

-- After a provider was changed, or the clock was set back. A worker's time can be a little behind another's.
CREATE OR REPLACE FUNCTION wake_outdated(channel text, at timestamptz) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp SET enable_seqscan = off SET enable_sort = off AS $$
#variable_conflict use_variable
DECLARE
    settings bigint := settings_hash(channel);
BEGIN
    UPDATE bottleneck b SET check_at = '-infinity', checked_at = '-infinity', settings = NULL
    WHERE b.id = ANY (ARRAY(
        (SELECT x.id FROM bottleneck x WHERE x.channel = channel AND x.settings < settings ORDER BY x.settings)
        UNION ALL
        (SELECT x.id FROM bottleneck x WHERE x.channel = channel AND x.settings > settings ORDER BY x.settings)
        UNION ALL
        (SELECT x.id FROM bottleneck x WHERE x.channel = channel AND x.checked_at > at + interval '5 seconds'
         ORDER BY x.checked_at)));
END
$$;

-- The longest due first, so that each has its turn when there are more than one pass takes.
CREATE OR REPLACE FUNCTION due_bottlenecks(channel text, max integer, at timestamptz) RETURNS bigint[]
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp SET enable_seqscan = off SET enable_sort = off AS $$
#variable_conflict use_variable
BEGIN
    RETURN ARRAY(SELECT b.id FROM bottleneck b WHERE b.channel = channel AND b.check_at <= at
                 ORDER BY b.check_at LIMIT max);
END
$$;

-- Keeps a newcomer from taking the capacity that others wait for. Campaigns cannot use a limit's last fifth,
-- so they keep nobody from it.
CREATE OR REPLACE FUNCTION has_line_ahead(wanted routing_key, cause bigint) RETURNS boolean
LANGUAGE plpgsql STABLE STRICT SET search_path = tidings_private, pg_temp SET enable_seqscan = off AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM bottleneck b
        WHERE b.causes @> ARRAY[cause] AND b.is_campaign <= wanted.is_campaign
          AND EXISTS (SELECT FROM waiting_line l WHERE l.bottleneck_id = b.id AND l.rank <= rank_of(wanted) OFFSET 0));
END
$$;
