-- Before the release of what is due, so that lines keep their order at midnight.
CREATE OR REPLACE FUNCTION tick_15_advance_lines(at timestamptz) RETURNS boolean
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    RETURN advance_lines(ARRAY(SELECT DISTINCT (l.routing_key).channel FROM waiting_line l), at);
END
$$;

-- Queues as many waiting notifications as there is capacity for, and no more, so that each makes
-- the trip about twice however long its line. Returns whether there is more to do at once.
CREATE OR REPLACE FUNCTION advance_lines(channels text[], at timestamptz) RETURNS boolean
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    this_channel text;
    waiting waiting_line;
    promised jsonb := '{}'::jsonb;
    serving integer[];
    step record;
    has_more boolean := false;
BEGIN
    FOREACH this_channel IN ARRAY channels LOOP
        CONTINUE WHEN pg_try_advisory_xact_lock(channel_lock(this_channel)) IS NOT TRUE;
        serving := ARRAY(SELECT p.id FROM providers_for(this_channel, NULL, NULL, NULL) p);
        FOR waiting IN
            SELECT l.* FROM waiting_line l
            WHERE (l.routing_key).channel = this_channel
              -- There can be thousands of dead hosts.
              AND NOT EXISTS (SELECT FROM breaker b JOIN provider p ON p.id = b.provider_id AND p.revision = b.revision
                              WHERE b.host = (l.routing_key).host AND b.host <> 0
                                AND greatest(b.open_until, b.paused_until) > at
                                AND p.id = ALL (serving))
            ORDER BY (l.routing_key).lane, (l.routing_key).has_secrets DESC,
                     (SELECT min(x.notification_id) FROM line_place x WHERE x.line_id = l.id) NULLS FIRST
        LOOP
            SELECT * INTO step FROM advance_line(waiting, promised, at);
            promised := step.promised;
            has_more := has_more OR step.has_more;
        END LOOP;
    END LOOP;
    RETURN has_more;
END
$$;

-- promised is the capacity that earlier lines have taken, by provider and host.
CREATE OR REPLACE FUNCTION advance_line(
    waiting waiting_line, INOUT promised jsonb, at timestamptz, OUT has_more boolean
)
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    most CONSTANT integer := 1000;
    wanted routing_key := waiting.routing_key;
    unclaimed bigint[] := ARRAY(
        SELECT n.id FROM notification n
        WHERE n.id = ANY (waiting.released) AND n.status = 'queued'
          AND NOT EXISTS (SELECT FROM lease l WHERE l.notification_id = n.id OFFSET 0));
    keys text[];
    free_calls integer[];
    front record;
    unplaced integer;
BEGIN
    IF wanted.revisions IS DISTINCT FROM revisions_of(wanted.tried) THEN
        wanted.tried := NULL;
        wanted.unanswered := NULL;
    END IF;
    SELECT array_agg(key), array_agg(greatest(coalesce(r.free - coalesce((promised -> key)::integer, 0), most), 0))
    INTO keys, free_calls
    FROM providers_for(wanted.channel, wanted.app, wanted.class, wanted.platform) p,
         concat(p.id, ' ', wanted.host) key, capacity_at(p, wanted, at) r
    WHERE may_still_call(p.id, wanted.tried, wanted.unanswered);

    -- With no provider left, or once all have expired, the line is emptied.
    SELECT * INTO front FROM release_front(
        waiting.id,
        least(CASE WHEN waiting.expires_at > at THEN (SELECT sum(r) FROM unnest(free_calls) r) END, most)::integer
            - cardinality(unclaimed),
        wanted);
    has_more := front.has_more;
    unclaimed := unclaimed || front.released;
    IF unclaimed = '{}' AND NOT EXISTS (SELECT FROM line_place x WHERE x.line_id = waiting.id) THEN
        DELETE FROM waiting_line l WHERE l.id = waiting.id;
    ELSIF front.removed > 0 OR unclaimed <> waiting.released THEN
        UPDATE waiting_line l SET released = unclaimed, length = l.length - front.removed WHERE l.id = waiting.id;
    END IF;

    unplaced := cardinality(unclaimed);
    FOR i IN 1 .. coalesce(cardinality(keys), 0) LOOP
        promised := promised || jsonb_build_object(
            keys[i], coalesce((promised -> keys[i])::integer, 0) + least(unplaced, free_calls[i]));
        unplaced := unplaced - least(unplaced, free_calls[i]);
    END LOOP;
END
$$;

-- Queues up to max from the front of a line, and drops the places of those that have left it another way.
CREATE OR REPLACE FUNCTION release_front(
    line_id bigint, max integer, wanted routing_key, OUT released bigint[], OUT removed integer, OUT has_more boolean
)
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp SET enable_sort = off SET enable_seqscan = off AS $$
#variable_conflict use_variable
DECLARE
    looked_at CONSTANT integer := 5000;
    reasons text[];
    live bigint[];
    last bigint;
    busy bigint[];
BEGIN
    SELECT '{}'::bigint[], 0, false INTO released, removed, has_more;
    IF max <= 0 THEN
        RETURN;
    END IF;
    reasons := ARRAY(SELECT r.name FROM reason r WHERE r.line_rank IS NOT NULL ORDER BY r.name);
    live := ARRAY(
        SELECT x.id
        FROM (SELECT p.notification_id AS id FROM line_place p WHERE p.line_id = line_id ORDER BY 1 LIMIT looked_at) x
        WHERE (SELECT n.expires_at > clock()
                      AND (n.status = 'queued' OR n.status = 'waiting' AND n.reason = ANY (reasons))
               FROM notification n WHERE n.id = x.id)
        LIMIT max);
    last := coalesce(live[max], (SELECT p.notification_id FROM line_place p WHERE p.line_id = line_id
                                 ORDER BY 1 OFFSET looked_at - 1 LIMIT 1));
    released := ARRAY(SELECT n.id FROM notification n WHERE n.id = ANY (live) ORDER BY n.id
                      FOR NO KEY UPDATE SKIP LOCKED);
    busy := ARRAY(SELECT unnest(live) EXCEPT SELECT unnest(released));
    DELETE FROM line_place p
    WHERE p.line_id = line_id AND p.notification_id <= coalesce(last, 9223372036854775807)
      AND p.notification_id <> ALL (busy);
    GET DIAGNOSTICS removed = ROW_COUNT;
    has_more := live[max] IS NULL AND last IS NOT NULL AND removed > 0;
    IF released <> '{}' THEN
        UPDATE notification n SET status = 'queued', reason = NULL, tried = wanted.tried,
                                  unanswered = wanted.unanswered, due_at = least(n.due_at, clock())
        WHERE n.id = ANY (released) AND n.status = 'waiting' AND n.reason = ANY (reasons);
    END IF;
END
$$;
