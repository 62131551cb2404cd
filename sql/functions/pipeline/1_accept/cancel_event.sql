CREATE OR REPLACE FUNCTION tidings.cancel_event(app text, id bigint) RETURNS integer
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    cancelled tidings.event;
BEGIN
    SELECT * INTO cancelled FROM tidings.event e WHERE e.id = id AND e.app = app FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        PERFORM refuse('not_found', format('app "%s" has no event %s', app, id));
    ELSIF cancelled.cancelled_at IS NOT NULL THEN
        RETURN 0;
    END IF;
    UPDATE tidings.event e SET cancelled_at = clock() WHERE e.id = id;
    PERFORM audit('event.cancelled', app, id::text);

    DELETE FROM fanout f WHERE f.event_id = id AND f.targets IS NULL AND NOT f.set_aside;
    IF FOUND OR cancelled.status IN ('pending', 'waiting') THEN
        -- A repeat of a cancelled event is still a repeat. But a cancelled repeat must not take the first one's key.
        PERFORM event_record_10_idempotency(ARRAY[id], '{}', clock())
        WHERE NOT EXISTS (SELECT FROM tidings.event e WHERE e.status = 'pending' AND e.app = app AND e.id < id
                                                        AND e.idempotency_key = cancelled.idempotency_key);
        PERFORM stop_events(ARRAY[new_decision(id, 'discarded', 'cancelled')], clock());
        RETURN greatest(cardinality(cancelled.recipients), 1);  -- with none, it was for a public feed
    END IF;
    -- What a worker holds is left unlocked, so that it can be settled. It meets the last check before any retry.
    RETURN withdraw(ARRAY(SELECT n.id FROM notification n
                          WHERE n.event_id = id AND n.settled_at IS NULL
                            AND NOT EXISTS (SELECT FROM lease l WHERE l.notification_id = n.id)
                          FOR NO KEY UPDATE SKIP LOCKED), 'cancelled')
           + (SELECT coalesce(sum(cardinality(f.targets)), 0) FROM fanout f WHERE f.event_id = id AND NOT f.set_aside);
END
$$;
COMMENT ON FUNCTION tidings.cancel_event IS
    'Stops whatever of an event has not gone out, and returns how many notifications that was, or recipients where it '
    'is not yet planned. A call already in progress completes, but is not retried.';
GRANT EXECUTE ON FUNCTION tidings.cancel_event TO tidings_admin, tidings_api;
