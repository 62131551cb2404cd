-- All of a recipient's items that are due go together, so downtime makes one digest of several.
CREATE OR REPLACE FUNCTION tick_40_flush_digests(at timestamptz) RETURNS boolean
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    due bigint[] := ARRAY(
        SELECT own.notification_id
        FROM (SELECT DISTINCT d.recipient_id, d.app, d.category, d.channel
              FROM (SELECT * FROM digest_item i WHERE i.digest_id IS NULL AND i.due_at <= at ORDER BY i.due_at LIMIT 500) d) k,
        LATERAL (SELECT i.notification_id FROM digest_item i
                 WHERE (i.recipient_id, i.app, i.category, i.channel) = (k.recipient_id, k.app, k.category, k.channel)
                   AND i.digest_id IS NULL AND i.due_at <= at OFFSET 0) own);
BEGIN
    IF due = '{}' THEN
        RETURN false;
    END IF;
    PERFORM FROM notification n WHERE n.id = ANY (due) ORDER BY n.id FOR NO KEY UPDATE;
    PERFORM sift_digest_items(due, at);
    PERFORM send_digests(kind.app, kind.category, kind.scope, kind.ids, at)
    FROM (SELECT i.app, i.category, own.scope, array_agg(i.notification_id) AS ids
          FROM digest_item i
          -- Consent to a digest is checked in one scope, so a scope with preferences of its own gets its own.
          LEFT JOIN LATERAL (
              SELECT p.scope FROM preference p
              WHERE p.recipient_id = i.recipient_id AND p.app = i.app AND p.category = i.category AND p.scope IS NOT NULL
                AND p.scope = (SELECT scope_of(n.event_id) FROM notification n WHERE n.id = i.notification_id) LIMIT 1) own ON true
          WHERE i.notification_id = ANY (due) AND i.due_at <= at GROUP BY i.app, i.category, own.scope) kind;
    RETURN true;
END
$$;

-- Drops the items that are no longer wanted, and puts off those that something holds.
CREATE OR REPLACE FUNCTION sift_digest_items(ids bigint[], at timestamptz) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    rulings ruling[] := item_rulings(ids, at);
BEGIN
    PERFORM apply_rulings(ARRAY(SELECT DISTINCT ON (r.id) (r.id, r.status, r.reason, r.detail, NULL)::ruling
                                FROM unnest(rulings) WITH ORDINALITY r
                                WHERE r.status = 'discarded' OR r.reason = 'check_error' ORDER BY r.id, r.status, r.ordinality));
    DELETE FROM digest_item i
    WHERE i.notification_id = ANY (ids)
      AND (SELECT n.status FROM notification n WHERE n.id = i.notification_id) IS DISTINCT FROM 'digested';
    -- Nothing tells an item when a mute or a pause ends early, so it asks again.
    UPDATE digest_item i
    SET due_at = greatest(at + interval '1 second',
                          CASE WHEN r.reason = 'quiet_hours' THEN r.due_at ELSE least(r.due_at, at + interval '5 minutes') END)
    FROM unnest(rulings) r WHERE i.notification_id = r.id AND r.status = 'waiting';
END
$$;

-- An item faces those checks before sending that only read, except of the address, which is the digest's
-- affair. Only its event's own expiry counts.
CREATE OR REPLACE FUNCTION item_rulings(ids bigint[], at timestamptz) RETURNS ruling[]
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
DECLARE
    step text;
    rulings ruling[];
    more ruling[];
BEGIN
    FOR step IN SELECT s FROM unnest(steps('send_check')) s JOIN pg_proc p ON p.oid = s::regproc
                WHERE p.provolatile = 's' AND s NOT LIKE '%address'
    LOOP
        EXECUTE format('SELECT array_agg(r) FROM %I($1, $2) r', step) INTO more USING ids, at;
        rulings := rulings || more;
    END LOOP;
    RETURN rulings || ARRAY(
        SELECT (n.id, 'discarded', 'expired', NULL, NULL)::ruling FROM notification n
        WHERE n.id = ANY (ids) AND (SELECT e.expires_at FROM tidings.event e WHERE e.id = n.event_id) <= at
        UNION ALL
        SELECT (seen.id, 'discarded', 'already_read', NULL, NULL)::ruling
        FROM (SELECT n.recipient_id, n.app, array_agg(n.id) AS ids, array_agg(n.event_id) AS event_ids
              FROM notification n WHERE n.id = ANY (ids) GROUP BY 1, 2) own,
        LATERAL (SELECT item.id FROM unnest(own.ids, own.event_ids) item (id, event_id)
                 WHERE (item.event_id IN (SELECT events_read_in_inbox(own.recipient_id, own.app))) IS TRUE) seen);
END
$$;
