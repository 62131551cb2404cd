CREATE OR REPLACE FUNCTION lease_length() RETURNS interval
LANGUAGE sql IMMUTABLE
AS $$ SELECT interval '30 seconds' $$;

-- The lease pins the template and the recipient's details. Settling copies them to the
-- notification, also when the lease is lost, so that every retry says the same.
CREATE OR REPLACE FUNCTION lease_notifications(
    ids bigint[], chosen provider, replaces text, host bigint, token bigint, at timestamptz
) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
BEGIN
    WITH n AS (SELECT x.id, x.app, x.type, x.recipient_id, x.snapshot, x.template_id
               FROM notification x WHERE x.id = ANY (ids)),
    -- Looked up once for each kind of message, not for each message.
    kind AS MATERIALIZED (
        SELECT k.*, t.id AS pinned_id, t.is_personal,
               coalesce((SELECT a.time_zone FROM app a WHERE a.name = k.app),
                        (SELECT h.time_zone FROM hub h)) AS time_zone
        FROM (SELECT DISTINCT n.app, n.type, n.template_id FROM n) k
        LEFT JOIN LATERAL (SELECT x.id, x.is_personal FROM template x
                           WHERE x.id = coalesce(
                               k.template_id, (SELECT c.id FROM current_template(k.app, k.type) c)) OFFSET 0) t ON true)
    INSERT INTO lease (notification_id, token, expires_at, provider_id, provider, replaces, host, template_id, snapshot)
    SELECT n.id, token, at + lease_length(), chosen.id, chosen.name, replaces, host,
           coalesce(n.template_id, kind.pinned_id),
           coalesce(n.snapshot, CASE WHEN kind.is_personal AND who.attributes <> '{}'
                                     THEN reader.snapshot || jsonb_build_object('attributes', who.attributes)
                                     ELSE reader.snapshot END)
    FROM n
    JOIN kind ON kind.type = n.type AND kind.app = n.app AND kind.template_id IS NOT DISTINCT FROM n.template_id
    LEFT JOIN LATERAL (SELECT r.locale, r.time_zone, r.attributes
                       FROM recipient r WHERE r.id = n.recipient_id OFFSET 0) who ON true
    CROSS JOIN LATERAL (SELECT jsonb_strip_nulls(jsonb_build_object(
        'locale', who.locale, 'time_zone', nullif(coalesce(who.time_zone, kind.time_zone), 'UTC'))) AS snapshot) reader;
END
$$;

CREATE OR REPLACE FUNCTION tidings.extend_leases(tokens bigint[]) RETURNS SETOF bigint
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    -- A locked lease is being settled, and waiting for it could deadlock.
    UPDATE lease l SET expires_at = clock() + lease_length()
    WHERE l.notification_id IN (SELECT held.notification_id FROM lease held WHERE held.token = ANY (tokens)
                                FOR UPDATE SKIP LOCKED)
    RETURNING l.notification_id
$$;
COMMENT ON FUNCTION tidings.extend_leases IS
    'Gives a worker 30 more seconds on the leases that it still holds, and returns their notifications.';
GRANT EXECUTE ON FUNCTION tidings.extend_leases TO tidings_worker;
