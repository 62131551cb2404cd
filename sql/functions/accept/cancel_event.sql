CREATE OR REPLACE FUNCTION tidings.cancel_event(app text, id bigint) RETURNS integer
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    cancelled tidings.event;
BEGIN
    UPDATE tidings.event e SET cancelled_at = coalesce(e.cancelled_at, clock()) WHERE e.id = id AND e.app = app
    RETURNING e.* INTO cancelled;
    IF NOT FOUND THEN
        PERFORM refuse('not_found', format('app "%s" has no event %s', app, id));
    END IF;
    PERFORM audit('event.cancelled', app, id::text);
    IF cancelled.status IN ('pending', 'waiting') THEN
        -- A repeat of a cancelled event is still a repeat.
        PERFORM event_record_10_idempotency(ARRAY[id], '{}', clock());
        PERFORM stop_events(ARRAY[(id, 'discarded', 'cancelled', NULL, NULL)::ruling], clock());
        RETURN cardinality(cancelled.recipients);
    END IF;
    RETURN withdraw(ARRAY(SELECT n.id FROM notification n WHERE n.event_id = id), 'cancelled');
END
$$;
COMMENT ON FUNCTION tidings.cancel_event IS
    'Stops whatever of an event has not gone out, and returns how many notifications that was. A call already in progress completes, but is not retried.';
GRANT EXECUTE ON FUNCTION tidings.cancel_event TO tidings_admin, tidings_api;
