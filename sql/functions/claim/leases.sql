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
DECLARE
    hub_zone text := (SELECT h.time_zone FROM hub h);
BEGIN
    INSERT INTO lease (notification_id, token, expires_at, provider_id, provider, replaces, host, template_id, snapshot)
    SELECT r.id, token, at + lease_length(), chosen.id, chosen.name, replaces, host, n.template_id,
           coalesce(n.snapshot, (
               SELECT jsonb_strip_nulls(jsonb_build_object(
                          'locale', who.locale,
                          'time_zone', nullif(coalesce(who.time_zone, a.time_zone, hub_zone), 'UTC')))
                      || CASE WHEN who.attributes <> '{}' AND (SELECT t.is_personal FROM template t WHERE t.id = n.template_id)
                              THEN jsonb_build_object('attributes', who.attributes) ELSE '{}' END
               FROM app a LEFT JOIN recipient who ON who.id = n.recipient_id WHERE a.name = n.app))
    FROM unnest(ids) r (id)
    CROSS JOIN LATERAL (
        SELECT x.app, x.recipient_id, x.snapshot,
               coalesce(x.template_id, (SELECT c.id FROM current_template(x.app, x.type) c)) AS template_id
        FROM notification x WHERE x.id = r.id OFFSET 0) n;
END
$$;

CREATE OR REPLACE FUNCTION tidings.extend_leases(tokens bigint[]) RETURNS SETOF bigint
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    -- A locked lease is being settled, and waiting for it could deadlock.
    UPDATE lease l SET expires_at = clock() + lease_length()
    WHERE l.notification_id IN (SELECT held.notification_id FROM lease held WHERE held.token = ANY (tokens) FOR UPDATE SKIP LOCKED)
    RETURNING l.notification_id
$$;
COMMENT ON FUNCTION tidings.extend_leases IS 'Gives a worker 30 more seconds on the leases that it still holds, and returns their notifications.';
GRANT EXECUTE ON FUNCTION tidings.extend_leases TO tidings_worker;
