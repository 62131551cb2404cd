-- The host and port of a URL, also of the one inside a Web Push subscription.
CREATE OR REPLACE FUNCTION host_of(address text) RETURNS text
LANGUAGE sql IMMUTABLE
AS $$ SELECT lower(substring(address FROM ':\\?/\\?/(?:[^/?#]*@)?([^/?#\\"]*)')) $$;

-- Never 0. A hash, since an Apprise URL can have its token where the host would be.
CREATE OR REPLACE FUNCTION host_key(address text) RETURNS bigint
LANGUAGE sql IMMUTABLE
AS $$ SELECT hashtextextended(tidings_private.host_of(address), 0) | 1 $$;

CREATE OR REPLACE FUNCTION is_tripped(b breaker) RETURNS boolean
LANGUAGE sql IMMUTABLE
AS $$ SELECT b.open_until IS NOT NULL OR b.paused_until IS NOT NULL $$;

-- The repeat of a call that got no answer passes an open breaker: elsewhere it could be a second copy.
CREATE OR REPLACE FUNCTION breaker_capacity(p provider, host bigint, is_repeat boolean, at timestamptz) RETURNS capacity
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    b breaker;
    who text;
BEGIN
    SELECT * INTO b FROM breaker x WHERE x.host IN (0, host) AND x.provider_id = p.id AND x.revision = p.revision;
    who := coalesce(b.host_name, format('"%s"', p.name));
    IF b.paused_until > at THEN
        RETURN (0, 'cooldown', format('%s asked for a pause until %s', who, spell_time(b.paused_until)),
                false)::capacity;
    ELSIF b.open_until IS NULL OR is_repeat THEN
        RETURN NULL;
    ELSIF b.open_until > at THEN
        RETURN (0, 'cooldown', format('%s kept failing, and rests until %s', who, spell_time(b.open_until)),
                false)::capacity;
    END IF;
    RETURN ((NOT EXISTS (SELECT FROM lease l WHERE l.provider_id = p.id AND l.token > b.opened_token
                                               AND b.host IN (0, l.host)))::integer,
            'cooldown', format('%s kept failing, and gets one call until it succeeds', who), false)::capacity;
END
$$;

CREATE OR REPLACE FUNCTION settle_40_breakers(settlements settlement[], at timestamptz) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    troubled integer[] := ARRAY(SELECT b.provider_id FROM breaker b
                                UNION SELECT s.provider_id FROM unnest(settlements) s WHERE s.verdict <> 'ok');
    news record;
BEGIN
    IF troubled = '{}' THEN
        RETURN;
    END IF;
    FOR news IN
        SELECT p AS provider, g.*
        FROM (SELECT s.provider_id, coalesce(host_key(own.url), 0) AS host, min(s.notification_id) AS example,
                     max(s.token) FILTER (WHERE s.verdict = 'ok') AS last_success,
                     -- A provider that says when to come back has set its own cooldown.
                     array_agg(s.token) FILTER (WHERE v.error_class IN ('timeout', 'network', 'refusal')
                                                  AND s.retry_after IS NULL) AS faults,
                     max(s.retry_after) FILTER (WHERE v.error_class = 'refusal') AS retry_after
              FROM unnest(settlements) s
              JOIN verdict v ON v.name = s.verdict
              JOIN provider x ON x.id = s.provider_id
              JOIN provider_type t ON t.name = x.type
              LEFT JOIN LATERAL (SELECT n.address AS url FROM notification n
                                 WHERE t.address_is_url AND n.id = s.notification_id OFFSET 0) own ON true
              WHERE s.provider_id = ANY (troubled)
              GROUP BY 1, 2) g
        JOIN provider p ON p.id = g.provider_id
        WHERE g.faults IS NOT NULL OR g.retry_after IS NOT NULL
           OR EXISTS (SELECT FROM breaker b WHERE b.host = g.host AND b.provider_id = p.id AND b.revision = p.revision)
        ORDER BY g.provider_id, g.host
    LOOP
        PERFORM save_breaker(next_breaker_state(
            lock_breaker(news.provider, news.host, news.example), news.provider, news.last_success, news.faults,
            at + make_interval(secs => news.retry_after), at));
    END LOOP;
END
$$;

CREATE OR REPLACE FUNCTION lock_breaker(p provider, host bigint, notification_id bigint) RETURNS breaker
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    INSERT INTO breaker AS b (host, provider_id, revision, host_name, forget_at)
    SELECT lock_breaker.host, p.id, p.revision,
           CASE WHEN lock_breaker.host = 0 THEN NULL
                WHEN n.channel = 'apprise' THEN tidings.mask_address(n.channel, n.address)
                ELSE host_of(n.address) END,
           clock()
    FROM (SELECT) one LEFT JOIN notification n ON n.id = notification_id
    ON CONFLICT ON CONSTRAINT breaker_pkey DO UPDATE SET forget_at = b.forget_at
    RETURNING b.*
$$;

-- last_success and faults are the lease tokens of calls that have just ended.
CREATE OR REPLACE FUNCTION next_breaker_state(
    b breaker, p provider, last_success bigint, faults bigint[], pause_until timestamptz, at timestamptz
) RETURNS breaker
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    opens boolean := false;
BEGIN
    IF last_success > coalesce(b.opened_token, 0) THEN
        b.failures := '{}';
        b.open_until := NULL;
        b.opened_token := NULL;
    ELSIF b.open_until IS NOT NULL THEN
        opens := b.opened_token < ANY (faults);
    ELSE
        b.failures := ARRAY(SELECT f FROM unnest(b.failures) f WHERE f > at - p.breaker_window
                            UNION ALL SELECT at FROM unnest(faults));
        opens := cardinality(b.failures) >= p.breaker_failures;
    END IF;
    IF opens THEN
        b.failures := '{}';
        b.open_until := at + p.cooldown;
        b.opened_token := nextval('lease_token');
    END IF;
    b.paused_until := nullif(greatest(b.paused_until, pause_until, at), at);
    b.forget_at := greatest(at + p.breaker_window, b.open_until + interval '1 day', b.paused_until);
    RETURN b;
END
$$;

CREATE OR REPLACE FUNCTION save_breaker(b breaker) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF is_tripped(b) OR b.failures <> '{}' THEN
        UPDATE breaker x
        SET failures = b.failures, open_until = b.open_until, opened_token = b.opened_token,
            paused_until = b.paused_until, forget_at = b.forget_at
        WHERE (x.host, x.provider_id, x.revision) = (b.host, b.provider_id, b.revision);
    ELSE
        DELETE FROM breaker x WHERE (x.host, x.provider_id, x.revision) = (b.host, b.provider_id, b.revision);
    END IF;
END
$$;
