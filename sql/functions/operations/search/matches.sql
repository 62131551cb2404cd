-- What no index covers is looked for among this many of the newest events.
CREATE OR REPLACE FUNCTION recent_events_start() RETURNS bigint
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp
AS $$ SELECT coalesce(max(e.id), 0) - 100000 FROM tidings.event e $$;

-- The events that have this id, idempotency key, dedup key or trace id.
CREATE OR REPLACE FUNCTION events_known_as(wanted text) RETURNS SETOF bigint
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT substring(wanted FROM '^#?([0-9]{1,18})$')::bigint
    UNION
    SELECT e.id FROM tidings.event e
    WHERE array_remove(ARRAY[hashtext(e.idempotency_key), hashtext(e.dedup_key), hashtext(e.trace_id)], NULL)
              @> ARRAY[hashtext(wanted)]
      AND e.status <> 'pending' AND coalesce(e.idempotency_key, e.dedup_key, e.trace_id) IS NOT NULL
      AND wanted IN (e.idempotency_key, e.dedup_key, e.trace_id)
    UNION
    SELECT e.id FROM tidings.event e
    WHERE e.id > (SELECT recent_events_start()) AND e.status = 'pending'
      AND wanted IN (e.idempotency_key, e.dedup_key, e.trace_id)
$$;

-- An event that has not got past the gates may have no notification to find its recipients by.
CREATE OR REPLACE FUNCTION unplanned_events_for(name text) RETURNS SETOF bigint
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    WITH membership AS MATERIALIZED (
        SELECT m.app, 'group:' || m.group_name AS named
        FROM recipient r JOIN member m ON m.recipient_id = r.id WHERE r.external_id = name)
    SELECT e.id
    FROM (SELECT id, app, recipients FROM tidings.event WHERE status = 'waiting'
          UNION ALL
          SELECT id, app, recipients FROM tidings.event
          WHERE id > (SELECT recent_events_start()) AND status NOT IN ('waiting', 'planned')) e
    WHERE e.recipients && ARRAY[name, 'user:' || name]
       OR EXISTS (SELECT FROM membership m WHERE m.app = e.app AND m.named = ANY (e.recipients))
$$;
