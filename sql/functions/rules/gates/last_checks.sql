-- The event types of which some message is asked about before it is sent: by a last check, or by a step's `unless`.
CREATE OR REPLACE FUNCTION checked_types() RETURNS TABLE (app text, type text, function text)
LANGUAGE sql STABLE AS $$
    SELECT c.app, c.type, c.function FROM tidings_private.last_check c
    UNION ALL
    SELECT v.app, s.send, s.unless FROM tidings_private.sequence_version v, unnest(v.steps) s WHERE s.unless IS NOT NULL
$$;

CREATE OR REPLACE FUNCTION last_checks_of(e tidings.event) RETURNS TABLE (function text, owner text)
LANGUAGE sql STABLE AS $$
    SELECT s.unless, s.owner
    FROM tidings_private.sequence_run r JOIN tidings_private.sequence_version v ON v.id = r.version_id,
         unnest(v.steps[e.step:e.step]) s
    WHERE e.run_id IS NOT NULL AND r.id = e.run_id AND s.unless IS NOT NULL
    UNION ALL
    SELECT c.function, c.owner FROM tidings_private.last_check c WHERE c.app = e.app AND c.type = e.type
$$;

CREATE OR REPLACE FUNCTION is_checked_for_each_person(app text, type text) RETURNS boolean
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT EXISTS (SELECT FROM checked_types() c, function_named(c.function) f
                   WHERE c.app = is_checked_for_each_person.app AND c.type = is_checked_for_each_person.type
                     AND f.takes_recipient)
$$;

-- Whom a last check is asked about. Null if it sees only the event, and for a bare address, an endpoint or a feed.
CREATE OR REPLACE FUNCTION checked_person(is_for_each_person boolean, recipient_id bigint, recipient text) RETURNS text
LANGUAGE sql IMMUTABLE
AS $$ SELECT CASE WHEN is_for_each_person AND recipient_id IS NOT NULL THEN recipient END $$;

-- What the last check says of an event's notifications, or of one person's. The decision carries the event's id.
CREATE OR REPLACE FUNCTION ask_last_check(event_id bigint, recipient text, at timestamptz) RETURNS decision
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
DECLARE
    e tidings.event;
    c record;
    reply record;
BEGIN
    SELECT * INTO e FROM tidings.event WHERE id = event_id;
    FOR c IN SELECT * FROM last_checks_of(e) LOOP
        reply := ask_function(c.function, c.owner, e, recipient);
        IF reply.answer IS NOT NULL THEN
            RETURN new_decision(e.id, 'discarded', 'no_longer_needed', reply.answer);
        END IF;
        CONTINUE WHEN reply.delay IS DISTINCT FROM 'filter_slow' AND (reply.error IS NULL OR is_critical_event(e.id));
        RETURN CASE WHEN reply.delay IS NULL THEN new_decision(e.id, 'failed', 'check_error', reply.error)
                    ELSE new_decision(e.id, 'waiting', reply.delay, reply.error, asked_again_at(reply.delay, at)) END;
    END LOOP;
    RETURN NULL;
END
$$;

-- Uses the answers that there are, and asks for the rest. A worker asks for each app only within its share of time.
CREATE OR REPLACE FUNCTION send_check_60_last_check(ids bigint[], at timestamptz) RETURNS SETOF decision
LANGUAGE plpgsql STABLE AS $$
DECLARE
    asked record;
    app text;
    until timestamptz;
    d decision;
BEGIN
    FOR asked IN
        WITH checked AS MATERIALIZED (
            SELECT c.app, c.type, is_checked_for_each_person(c.app, c.type) AS is_for_each_person
            FROM (SELECT DISTINCT x.app, x.type FROM checked_types() x) c
            WHERE (c.app, c.type) IN (SELECT n.app, n.type FROM notification n WHERE n.id = ANY (ids)))
        SELECT grouped.*, max(grouped.place) OVER () AS apps FROM (
            SELECT n.app, n.event_id, checked_person(c.is_for_each_person, n.recipient_id, n.recipient) AS recipient,
                   q.is_answered, q.status, q.reason, q.detail, array_agg(n.id) AS ids,
                   dense_rank() OVER (ORDER BY n.app) AS place
            FROM (SELECT x.id, x.app, x.type, x.event_id, x.recipient_id, x.recipient FROM notification x
                  WHERE x.id = ANY (ids) OFFSET 0) n
            JOIN checked c ON c.app = n.app AND c.type = n.type
            LEFT JOIN LATERAL (
                SELECT true AS is_answered, x.status, x.reason, x.detail FROM question x
                WHERE x.notification_id = coalesce((SELECT i.digest_id FROM digest_item i
                                                    WHERE i.notification_id = n.id), n.id)
                  AND x.event_id = n.event_id AND x.good_until > at OFFSET 0) q ON true
            GROUP BY 1, 2, 3, 4, 5, 6, 7) grouped
        ORDER BY grouped.app, grouped.event_id, grouped.ids[1]
    LOOP
        IF asked.app IS DISTINCT FROM app THEN
            app := asked.app;
            until := clock_timestamp() + function_time_a_batch() / asked.apps;
        END IF;
        d := CASE WHEN asked.is_answered THEN new_decision(NULL, asked.status, asked.reason, asked.detail)
                  WHEN is_in_workers_stage() AND clock_timestamp() > until
                      THEN new_decision(NULL, 'waiting', 'filter_slow')
                  ELSE ask_last_check(asked.event_id, asked.recipient, at) END;
        IF d.status IS NOT NULL THEN
            RETURN QUERY
            SELECT unnest(asked.ids), d.status, d.reason, d.detail, asked_again_at(d.reason, at), NULL::bigint;
        END IF;
    END LOOP;
END
$$;
