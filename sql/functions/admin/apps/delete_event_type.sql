CREATE OR REPLACE FUNCTION tidings.delete_event_type(app text, type text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    obstacle text;
BEGIN
    IF (require_event_type(app, type)).is_system THEN
        PERFORM refuse('forbidden', format('event type "%s" is the hub''s own', type));
    END IF;
    PERFORM FROM event_type t WHERE t.app = app AND t.name = type FOR UPDATE;
    obstacle := coalesce(
        (SELECT format('hook "%s" sends it', h.name) FROM hook h WHERE h.app = app AND h.type = type LIMIT 1),
        (SELECT format('watch "%s" sends it', w.name) FROM watch w WHERE w.app = app AND w.type = type LIMIT 1),
        sequence_needing(app, type),
        (SELECT format('schedule "%s" sends it', s.name) FROM schedule s WHERE s.app = app AND s.type = type LIMIT 1),
        (SELECT format('campaign %s is %s', c.id, c.status) FROM campaign c
         WHERE c.app = app AND c.type = type AND c.status NOT IN ('finished', 'cancelled') LIMIT 1),
        (SELECT format('event %s is %s', e.id, e.status) FROM tidings.event e
         WHERE e.app = app AND e.type = type AND e.status IN ('pending', 'waiting', 'planning') LIMIT 1),
        (SELECT format('event %s has a notification that is %s', n.event_id, n.status) FROM notification n
         WHERE n.app = app AND n.type = type AND n.settled_at IS NULL LIMIT 1),
        (SELECT format('notification %s waits for its digest', n.id)
         FROM digest_item i JOIN notification n ON n.id = i.notification_id
         WHERE i.app = app AND n.type = type AND i.digest_id IS NULL LIMIT 1));
    IF obstacle IS NOT NULL THEN
        PERFORM refuse('conflict', format('event type "%s" is in use: %s', type, obstacle),
                       'End that first, or let it finish.');
    END IF;
    DELETE FROM event_type t WHERE t.app = app AND t.name = type;
    INSERT INTO deleted_type (app, name) VALUES (app, type) ON CONFLICT DO NOTHING;
END
$$;
COMMENT ON FUNCTION tidings.delete_event_type IS
    'Deletes an event type and its policies, unless something still sends it or is on its way. '
    'The log and the versions of its template stay.';
GRANT EXECUTE ON FUNCTION tidings.delete_event_type TO tidings_admin, tidings_api;

-- Stops an event whose type, tenant or app has been deleted since it was accepted.
CREATE OR REPLACE FUNCTION event_gate_12_type_exists(event_ids bigint[], at timestamptz) RETURNS SETOF decision
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT e.id, 'discarded', stop.reason, NULL, NULL::timestamptz, NULL::bigint
    FROM tidings.event e,
         LATERAL (SELECT CASE WHEN EXISTS (SELECT FROM deletions_of(e.app, e.tenant)) THEN 'deleted'
                              WHEN NOT EXISTS (SELECT FROM event_type t WHERE t.app = e.app AND t.name = e.type)
                                  THEN 'type_deleted' END OFFSET 0) stop (reason)
    WHERE e.id = ANY (event_ids) AND stop.reason IS NOT NULL;
END
$$;
