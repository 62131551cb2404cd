CREATE OR REPLACE FUNCTION tidings.erase_recipient(app text, recipient text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    recipient_id bigint := require_recipient(app, recipient);
    names text[];
    named bigint[];
    theirs bigint[];
    messages bigint[];
    step text;
BEGIN
    PERFORM begin_stage();
    -- Two at once would each leave a shared event to the other. With no names left, it would be published.
    PERFORM pg_advisory_xact_lock(hashtextextended('tidings.erase', 0));
    -- In one snapshot, for the same reason: an address that they gain later could be an event's last name.
    SELECT names_of(recipient_id), array_agg(e.event_id), array_agg(e.event_id) FILTER (WHERE e.is_theirs_alone)
    INTO names, named, theirs
    FROM events_naming(recipient_id) e;
    PERFORM erase_from_segments(recipient_id);
    PERFORM FROM recipient r WHERE r.id = recipient_id FOR NO KEY UPDATE;
    -- Only now, after all that can be slow, is the planner stopped from writing about them behind us.
    PERFORM pg_advisory_xact_lock(planner_lock());
    messages := ARRAY(SELECT notifications_of(recipient_id, named, theirs));
    PERFORM take_from_workers(messages);
    theirs := theirs || ARRAY(SELECT events_left_to_nobody(messages));

    FOREACH step IN ARRAY steps('erase') LOOP
        EXECUTE format('SELECT %I($1)', step) USING recipient_id;
    END LOOP;
    PERFORM erase_results(messages);
    DELETE FROM notification n WHERE n.id = ANY (messages);
    DELETE FROM attempt a WHERE a.notification_id = ANY (messages);
    PERFORM erase_from_events(recipient_id, names, named, theirs);
    DELETE FROM recipient r WHERE r.id = recipient_id;
    DELETE FROM audit a WHERE a.recipient_id = recipient_id;
    PERFORM audit('recipient.erased', app, NULL);
END
$$;
COMMENT ON FUNCTION tidings.erase_recipient IS
    'Deletes a recipient and all that is held about them, for every app of the directory. '
    'The audit trail keeps only who erased someone, and when.';
GRANT EXECUTE ON FUNCTION tidings.erase_recipient TO tidings_admin, tidings_api;

-- After this no worker can claim, file or settle these.
CREATE OR REPLACE FUNCTION take_from_workers(ids bigint[]) RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    SELECT FROM notification n WHERE n.id = ANY (take_from_workers.ids) ORDER BY n.id FOR UPDATE;
    DELETE FROM lease l WHERE l.notification_id = ANY (take_from_workers.ids);
$$;

-- Escalated events that lost their names to earlier erasures, and have no messages but these.
CREATE OR REPLACE FUNCTION events_left_to_nobody(ids bigint[]) RETURNS SETOF bigint
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT e.id FROM tidings.event e
    WHERE e.id IN (SELECT n.event_id FROM notification n WHERE n.id = ANY (events_left_to_nobody.ids))
      AND e.recipients = '{}'
      AND NOT EXISTS (SELECT FROM notification n WHERE n.event_id = e.id AND n.id <> ALL (events_left_to_nobody.ids))
$$;

-- An event that was for them alone goes whole. One that is also for others only loses their name.
CREATE OR REPLACE FUNCTION erase_from_events(recipient_id bigint, names text[], named bigint[], theirs bigint[])
RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
BEGIN
    DELETE FROM event_secret s WHERE s.event_id = ANY (theirs);
    DELETE FROM attachment a WHERE a.event_id = ANY (theirs);
    DELETE FROM fanout f WHERE f.event_id = ANY (theirs);
    DELETE FROM idempotency_key k USING tidings.event e
    WHERE e.id = ANY (theirs) AND k.key = e.idempotency_key AND k.app = e.app AND k.event_id = e.id;
    DELETE FROM tidings.event e WHERE e.id = ANY (theirs);
    UPDATE tidings.event e
    SET recipients = without_names(e.recipients, names), exclude = without_names(e.exclude, names)
    WHERE e.id = ANY (named);
    UPDATE fanout f SET targets = ARRAY(SELECT t FROM unnest(f.targets) t WHERE NOT is_target(t, recipient_id, names))
    WHERE f.app = ANY (apps_that_know(recipient_id))
      AND EXISTS (SELECT FROM unnest(f.targets) t WHERE is_target(t, recipient_id, names));
END
$$;

CREATE OR REPLACE FUNCTION is_target(target tidings_private.target, recipient_id bigint, names text[]) RETURNS boolean
LANGUAGE sql IMMUTABLE
AS $$ SELECT coalesce(target.recipient_id = recipient_id,
                      tidings_private.comparable_name(target.recipient) = ANY (names)) $$;

-- What the app was told of messages to a bare address, which carry no recipient's id.
CREATE OR REPLACE FUNCTION erase_results(notification_ids bigint[]) RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    WITH deleted AS (
        DELETE FROM callback_item i
        WHERE i.recipient_id IS NULL AND i.notification_id = ANY (erase_results.notification_ids)
        RETURNING i.delivery_event_id)
    SELECT delete_delivery_events(array_agg(d.delivery_event_id)) FROM deleted d
$$;
