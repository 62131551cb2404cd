-- Callbacks name a recipient only in their data, so they go with the item that knows whom they are about.
CREATE OR REPLACE FUNCTION delete_delivery_events(event_ids bigint[]) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    ids bigint[] := ARRAY(SELECT n.id FROM notification n WHERE n.event_id = ANY (event_ids));
BEGIN
    PERFORM take_from_workers(ids);
    DELETE FROM notification n WHERE n.id = ANY (ids);
    DELETE FROM attempt a WHERE a.notification_id = ANY (ids);
    DELETE FROM tidings.event e WHERE e.id = ANY (event_ids);
END
$$;

CREATE OR REPLACE FUNCTION purge_95_callbacks(who traces) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    delivery_events bigint[];
BEGIN
    WITH deleted AS (DELETE FROM callback_item i WHERE i.recipient_id = who.recipient_id RETURNING i.delivery_event_id)
    SELECT array_agg(d.delivery_event_id) INTO delivery_events FROM deleted d;
    PERFORM delete_delivery_events(delivery_events);
END
$$;

CREATE OR REPLACE FUNCTION export_50_callbacks(recipient_id bigint) RETURNS jsonb
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT jsonb_build_object('callbacks', coalesce(jsonb_agg(
        jsonb_build_object('app', i.app, 'type', i.type, 'at', i.at, 'data', i.data) ORDER BY i.id), '[]'))
    FROM callback_item i WHERE i.recipient_id = export_50_callbacks.recipient_id
$$;
