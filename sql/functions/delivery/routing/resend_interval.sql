CREATE OR REPLACE FUNCTION tidings.set_resend_interval(app text, type text, resend_interval interval DEFAULT NULL)
RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    declared event_type := require_event_type(app, type);
BEGIN
    IF resend_interval IS NULL THEN
        DELETE FROM resend_interval r WHERE r.app = app AND r.type = type;
    ELSIF declared.secrets = '{}' THEN
        PERFORM refuse('invalid', format('event type "%s" has no secrets, so it has no resend interval', type));
    ELSE
        INSERT INTO resend_interval VALUES (app, type, resend_interval)
        ON CONFLICT ON CONSTRAINT resend_interval_pkey DO UPDATE SET length = excluded.length;
    END IF;
END
$$;
COMMENT ON FUNCTION tidings.set_resend_interval IS
    'Sets how long an event type with secrets waits between two messages with one dedup_key to one address: '
    '30 to 3,600 seconds. Null restores the 60.';
GRANT EXECUTE ON FUNCTION tidings.set_resend_interval TO tidings_admin, tidings_api;

CREATE OR REPLACE FUNCTION resend_interval_of(app text, type text) RETURNS interval
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp
AS $$ SELECT coalesce((SELECT r.length FROM resend_interval r
                       WHERE r.app = resend_interval_of.app AND r.type = resend_interval_of.type), '60 seconds') $$;

CREATE OR REPLACE FUNCTION tidings.resend_intervals(app text) RETURNS TABLE (type text, resend_interval interval)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT require_app(app);
    SELECT t.name, resend_interval_of(t.app, t.name) FROM event_type t
    WHERE t.app = resend_intervals.app AND t.secrets <> '{}' AND NOT t.is_system ORDER BY t.name;
$$;
COMMENT ON FUNCTION tidings.resend_intervals IS
    'The resend interval of each of an app''s event types that has secrets.';
GRANT EXECUTE ON FUNCTION tidings.resend_intervals TO tidings_reader, tidings_admin, tidings_api;

-- A secret that went nowhere holds up no other.
CREATE OR REPLACE FUNCTION is_past_secret(s last_secret, at timestamptz) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT s.next_at <= at OR EXISTS (SELECT FROM tidings_private.notification n
                                      WHERE n.id = s.notification_id AND n.settled_at IS NOT NULL
                                        AND n.sent_at IS NULL)
$$;

-- Null if the secret can go now, or else when to ask again. An address gets one for each dedup_key in an interval, and
-- five in all, so that a fresh key for each does not flood it.
CREATE OR REPLACE FUNCTION take_secret_slot(wanted last_secret, at timestamptz) RETURNS timestamptz
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp SET enable_seqscan = off AS $$
DECLARE
    free_at timestamptz;
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended('tidings.secret ' || encode(wanted.digest, 'hex'), 0));
    SELECT s.next_at INTO free_at FROM last_secret s
    WHERE (s.digest, s.app, s.type) = (wanted.digest, wanted.app, wanted.type) AND s.key <> wanted.key
      AND NOT is_past_secret(s, at)
    ORDER BY s.next_at DESC OFFSET 4 LIMIT 1;
    IF FOUND THEN
        RETURN free_at;
    END IF;
    INSERT INTO last_secret AS s SELECT wanted.*
    ON CONFLICT ON CONSTRAINT last_secret_pkey DO UPDATE
        SET notification_id = excluded.notification_id, next_at = excluded.next_at
        WHERE s.notification_id = wanted.notification_id OR is_past_secret(s, at);
    IF FOUND THEN
        RETURN NULL;
    END IF;
    RETURN (SELECT s.next_at FROM last_secret s
            WHERE (s.digest, s.app, s.type, s.key) = (wanted.digest, wanted.app, wanted.type, wanted.key));
END
$$;

-- An early secret waits, and is not dropped: the app may already have voided the one before it.
CREATE OR REPLACE FUNCTION send_check_70_resend_interval(ids bigint[], at timestamptz) RETURNS SETOF decision
LANGUAGE plpgsql AS $$
DECLARE
    secret last_secret;
    free_at timestamptz;
BEGIN
    FOR secret IN
        SELECT contact_digest(n.channel, n.address) AS digest, n.app, n.type, n.id,
               at + resend_interval_of(n.app, n.type),
               coalesce((SELECT sha256(textsend(e.dedup_key)) FROM tidings.event e WHERE e.id = n.event_id), '')
                   || coalesce(sha256(textsend(n.tenant) || int4send(0)), '') AS key
        FROM notification n
        WHERE n.id = ANY (ids) AND n.class = 'transactional' AND n.address IS NOT NULL
          AND n.relation IS DISTINCT FROM 'endpoint'
          AND (SELECT true FROM event_secret s WHERE s.event_id = n.event_id)
        ORDER BY digest, n.app, n.type, n.id
    LOOP
        free_at := take_secret_slot(secret, at);
        IF free_at IS NOT NULL THEN
            RETURN NEXT new_decision(secret.notification_id, 'waiting', 'resend_interval', NULL, free_at);
        END IF;
    END LOOP;
END
$$;
