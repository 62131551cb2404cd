-- The lower bounds of the bands in which latency is counted. Band 0 lies below the first.
CREATE OR REPLACE FUNCTION latency_bounds() RETURNS interval[]
LANGUAGE sql IMMUTABLE
AS $$ SELECT '{0.05 s,0.1 s,0.25 s,0.5 s,1 s,2.5 s,5 s,15 s,1 min,5 min,30 min}'::interval[] $$;

-- An outcome belongs to the time of sending, so a late receipt corrects the hour in which the message went.
CREATE OR REPLACE FUNCTION count_outcomes() RETURNS trigger
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM new_rows n WHERE n.settled_at IS NOT NULL) THEN
        RETURN NULL;
    END IF;
    INSERT INTO total_change (at, app, category, channel, provider, measure, reason, band, type, tenant, count,
                              latency, events, destinations)
    SELECT coalesce(n.sent_at, n.settled_at), n.app, n.category, n.channel, n.provider, n.status, n.reason,
           width_bucket(latency, latency_bounds()), n.type, n.tenant, count(*), sum(latency),
           bit_or(1::bigint << (n.event_id & 63)::integer) FILTER (WHERE n.status = 'failed'),
           -- Only a URL, or an address that all decline, can be blamed for all that is sent to it.
           -- Any other failure stands for every destination.
           bit_or(CASE WHEN n.reason IN ('check_error', 'template_error')
                            OR host_of(n.address) IS NULL AND n.reason <> 'declined' THEN -1
                       ELSE destination_bit(n.address, n.relation, n.tenant) END) FILTER (WHERE n.status = 'failed')
    FROM new_rows n,
         LATERAL (SELECT CASE WHEN n.status = 'sent' THEN greatest(n.sent_at - n.due_at, '0') END) l (latency)
    WHERE n.settled_at IS NOT NULL
    GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10;
    RETURN NULL;
END
$$;

-- A receipt or a replay changes an outcome that has been counted. So does the replay of an event that could not
-- be planned, which deletes its stand-ins. No other deletion changes a total.
CREATE OR REPLACE FUNCTION take_back_outcomes() RETURNS trigger
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    INSERT INTO total_change (at, app, category, channel, provider, measure, reason, tenant, count)
    SELECT coalesce(o.sent_at, o.settled_at), o.app, o.category, o.channel, o.provider, o.status, o.reason,
           o.tenant, -count(*)
    FROM old_rows o
    WHERE o.settled_at IS NOT NULL
      AND (TG_OP = 'UPDATE'
           OR o.reason = 'plan_error' AND NOT EXISTS (SELECT FROM expiring_event x
                                                      WHERE x.event_id = o.event_id AND x.cleared_before IS NOT NULL))
    GROUP BY 1, 2, 3, 4, 5, 6, 7, 8;
    RETURN NULL;
END
$$;

-- Looks up only the calls that failed or fell back.
CREATE OR REPLACE FUNCTION settle_25_count_calls(settlements settlement[], at timestamptz) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO total_change (at, app, category, channel, provider, measure, reason, revision, tenant, count,
                              destinations)
    SELECT at, n.app, n.category, n.channel, s.provider,
           CASE s.verdict WHEN 'ok' THEN 'fallback' ELSE 'failed_call' END, v.error_class, p.revision, n.tenant,
           count(*),
           -- The provider's own fault stands for every destination. A dead destination's retries say nothing new.
           bit_or(CASE WHEN v.next = 'next_provider' AND v.error_class <> 'declined'
                            AND (NOT p.address_is_url OR v.error_class = 'worker')
                       THEN coalesce(CASE WHEN v.error_class = 'refusal' AND n.channel = 'email'
                                          THEN sender_bits(n.app, n.tenant) END, -1)
                       WHEN n.attempts = 0 THEN destination_bit(n.address, n.relation, n.tenant) ELSE 0 END)
    FROM unnest(settlements) s
    CROSS JOIN LATERAL (SELECT error_class, next FROM verdict WHERE name = s.verdict AND result IS NOT NULL OFFSET 0) v
    CROSS JOIN LATERAL (SELECT app, tenant, category, channel, address, relation, attempts FROM notification
                        WHERE id = s.notification_id OFFSET 0) n
    LEFT JOIN LATERAL (SELECT x.revision, t.address_is_url FROM provider x JOIN provider_type t ON t.name = x.type
                       WHERE x.id = s.provider_id OFFSET 0) p ON true
    WHERE s.verdict <> 'ok' OR s.replaces IS NOT NULL
    GROUP BY 2, 3, 4, 5, 6, 7, 8, 9;
END
$$;
