-- The key that a notification is signed with, if it is a callback.
CREATE OR REPLACE FUNCTION callback_secret(app text) RETURNS text
LANGUAGE sql STABLE
AS $$ SELECT c.secret FROM tidings_private.callback c WHERE c.app = callback_secret.app $$;

-- An item as the app sees it, in the stream and in the body of a callback.
CREATE OR REPLACE FUNCTION callback_id(item callback_item) RETURNS text
LANGUAGE sql STABLE
AS $$ SELECT 'cb_' || substr(tidings.message_id(item.id, item.at), 5) $$;

-- Callbacks skip the planner: an app's limits and filters are for what it sends, and the results of
-- a campaign must not crowd the express lane, where the hub's other messages go.
CREATE OR REPLACE FUNCTION send_callbacks(item_ids bigint[], at timestamptz) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    delivery_events bigint[];
BEGIN
    WITH inserted AS (
        INSERT INTO tidings.event AS e (id, app, type, recipients, trace_id, traceparent, template_id, data)
        OVERRIDING SYSTEM VALUE
        SELECT i.delivery_event_id, i.app, 'tidings.callback', '{tidings.callback}', i.trace_id, i.traceparent,
               (SELECT t.id FROM template t WHERE t.app IS NULL AND t.type = 'tidings.callback'),
               jsonb_build_object('id', callback_id(i), 'seq', i.seq, 'type', i.type, 'timestamp', i.at, 'app', i.app,
                                  'idempotency_key', i.idempotency_key, 'trace_id', i.trace_id, 'data', i.data)
        FROM callback_item i WHERE i.id = ANY (item_ids) AND i.delivery_event_id IS NOT NULL ORDER BY i.seq
        RETURNING e.id)
    SELECT array_agg(i.id) INTO delivery_events FROM inserted i;
    IF delivery_events IS NULL THEN
        RETURN;
    END IF;

    UPDATE tidings.event e
    SET status = 'planned',
        priority = CASE WHEN e.data -> 'data' ->> 'campaign_id' IS NULL THEN 'standard' ELSE 'bulk' END::lane
    WHERE e.id = ANY (delivery_events);
    INSERT INTO notification (event_id, app, type, category, class, lane, template_id, recipient, channel, address,
                              relation, status, created_at, due_at, expires_at)
    SELECT e.id, e.app, e.type, e.category, e.class, e.priority, e.template_id, e.type, 'webhook', c.url,
           'address', 'queued', at, at, at + default_lifetime()
    FROM tidings.event e JOIN callback c ON c.app = e.app WHERE e.id = ANY (delivery_events) ORDER BY e.id;
END
$$;

CREATE OR REPLACE FUNCTION tick_70_number_callbacks(at timestamptz) RETURNS boolean
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    fresh bigint[] := ARRAY(SELECT i.id FROM callback_item i WHERE i.seq IS NULL
                            ORDER BY i.id LIMIT 1000 FOR NO KEY UPDATE SKIP LOCKED);
BEGIN
    IF fresh = '{}' THEN
        RETURN false;
    END IF;
    WITH numbered AS MATERIALIZED (SELECT id, nextval('callback_seq') AS seq FROM unnest(fresh) id)
    UPDATE callback_item i
    SET seq = n.seq,
        delivery_event_id = (SELECT nextval('tidings.event_id_seq')
                             FROM callback c WHERE c.app = i.app AND c.url IS NOT NULL)
    FROM numbered n WHERE i.id = n.id;
    PERFORM send_callbacks(fresh, at);
    RETURN cardinality(fresh) = 1000;
END
$$;

-- A callback that waits, or is replayed, goes to the URL that the app has now.
CREATE OR REPLACE FUNCTION send_check_25_callback(ids bigint[], at timestamptz) RETURNS SETOF decision
LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY
    WITH stale AS (
        SELECT n.id, c.url FROM notification n JOIN callback c ON c.app = n.app
        WHERE n.id = ANY (ids) AND n.type = 'tidings.callback' AND n.address IS DISTINCT FROM c.url),
    moved AS (UPDATE notification n SET address = s.url FROM stale s WHERE n.id = s.id AND s.url IS NOT NULL)
    SELECT s.id, 'discarded', 'callback_deleted', NULL, NULL::timestamptz, NULL::bigint
    FROM stale s WHERE s.url IS NULL;
END
$$;
