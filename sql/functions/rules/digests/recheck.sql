-- An item faces the standing checks and those below. Only its event's own expiry counts. The rest are not for items:
--   send_check_18_table_change, send_check_20_contact, send_check_30_address: the address is the digest's affair
--   send_check_25_callback, send_check_70_resend_interval: callbacks and secrets are never digested
--   send_check_44_if_unread: its digest does the waiting
--   send_check_50_state_order: a digest lists states in order
--   send_check_60_last_check: asked only when the digest is claimed, by send_check_65_digest_items
CREATE OR REPLACE FUNCTION item_decisions(ids bigint[], at timestamptz) RETURNS decision[]
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
BEGIN
    RETURN standing_decisions(ids, at) || ARRAY(
        SELECT send_check_15_chain(ids, at)
        UNION ALL
        SELECT send_check_46_campaign_cap(ids, at)
        UNION ALL
        SELECT new_decision(n.id, 'discarded', 'expired') FROM notification n
        WHERE n.id = ANY (ids) AND (SELECT e.expires_at FROM tidings.event e WHERE e.id = n.event_id) <= at
        UNION ALL
        SELECT new_decision(e.id, 'discarded', 'already_read') FROM entries_of_messages(ids) e WHERE e.is_seen);
END
$$;

-- Drops the items that are no longer wanted, and leaves those that something holds for a later digest.
CREATE OR REPLACE FUNCTION leave_out_items(ids bigint[], decisions decision[]) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    PERFORM apply_decisions(ARRAY(SELECT DISTINCT ON (r.id) new_decision(r.id, r.status, r.reason, r.detail)
                                FROM unnest(decisions) WITH ORDINALITY r
                                WHERE r.status <> 'waiting' ORDER BY r.id, r.status, r.ordinality));
    DELETE FROM digest_item i
    WHERE i.notification_id = ANY (ids)
      AND (SELECT n.status FROM notification n WHERE n.id = i.notification_id) IS DISTINCT FROM 'digested';
    UPDATE digest_item i
    SET digest_id = NULL, position = NULL, template_id = NULL, held_for = r.reason, due_at = r.due_at, closes_at = NULL
    FROM unnest(decisions) r
    WHERE i.notification_id = r.id AND r.status = 'waiting'
      AND (i.digest_id, i.held_for, i.due_at) IS DISTINCT FROM (NULL, r.reason, r.due_at);
END
$$;

-- Much may have changed for the items since their digest was made, or last tried.
CREATE OR REPLACE FUNCTION send_check_65_digest_items(ids bigint[], at timestamptz) RETURNS SETOF decision
LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY SELECT * FROM recheck_digests(ids, at);
END
$$;

-- Takes out of digests what must not go. Returns a decision for each digest that then cannot go itself.
CREATE OR REPLACE FUNCTION recheck_digests(ids bigint[], at timestamptz) RETURNS SETOF decision
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    items bigint[] := ARRAY(SELECT i.notification_id FROM digest_item i WHERE i.digest_id = ANY (ids));
    decisions decision[];
    leaving bigint[];
    changed bigint[];
BEGIN
    IF items = '{}' THEN
        RETURN;
    END IF;
    decisions := item_decisions(items, at);
    decisions := decisions || ARRAY(
        SELECT send_check_60_last_check(ARRAY(SELECT unnest(items) EXCEPT SELECT r.id FROM unnest(decisions) r), at));
    IF decisions = '{}' THEN
        RETURN;
    END IF;
    -- A digest waits for an item that has no answer yet, or that another transaction holds. Its lane does not.
    leaving := ARRAY(SELECT n.id FROM notification n
                     WHERE n.id = ANY (ARRAY(SELECT r.id FROM unnest(decisions) r
                                             WHERE r.reason NOT IN ('filter_blocked', 'filter_slow')))
                     FOR NO KEY UPDATE SKIP LOCKED);
    RETURN QUERY
    SELECT DISTINCT ON (i.digest_id) i.digest_id, 'waiting',
           CASE WHEN r.reason IN ('filter_blocked', 'filter_slow') THEN r.reason ELSE 'retry' END,
           CASE r.reason WHEN 'filter_blocked' THEN r.detail END,
           coalesce(asked_again_at(r.reason, at), at + interval '5 seconds'), NULL::bigint
    FROM unnest(decisions) r JOIN digest_item i ON i.notification_id = r.id WHERE r.id <> ALL (leaving)
    ORDER BY i.digest_id, r.reason <> 'filter_slow';

    changed := ARRAY(SELECT DISTINCT i.digest_id FROM digest_item i WHERE i.notification_id = ANY (leaving));
    PERFORM leave_out_items(leaving, ARRAY(SELECT r FROM unnest(decisions) r WHERE r.id = ANY (leaving)));
    PERFORM renumber_items(changed);
    RETURN QUERY
    SELECT d.id, 'discarded', 'digest_empty', NULL, NULL::timestamptz, NULL::bigint FROM unnest(changed) d (id)
    WHERE NOT EXISTS (SELECT FROM digest_item i WHERE i.digest_id = d.id);
END
$$;

-- After items have left, those past the cap move up, and the counts follow.
CREATE OR REPLACE FUNCTION renumber_items(digest_ids bigint[]) RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    WITH ranked AS (
        SELECT i.notification_id, row_number() OVER (PARTITION BY d.id ORDER BY i.position) AS position,
               (d.variables -> 'count')::integer - (d.variables -> 'more')::integer AS shown
        FROM notification d JOIN digest_item i ON i.digest_id = d.id WHERE d.id = ANY (renumber_items.digest_ids)),
    moved AS (
        UPDATE digest_item i
        SET position = r.position,
            template_id = CASE WHEN r.position <= r.shown THEN coalesce(i.template_id, (
                SELECT coalesce(n.template_id, (SELECT t.id FROM current_template(n.app, n.type) t))
                FROM notification n WHERE n.id = i.notification_id)) END
        FROM ranked r WHERE i.notification_id = r.notification_id
        RETURNING i.digest_id, i.template_id, r.shown)
    UPDATE notification d
    SET variables = d.variables || item_variables(
            left_in.items, left_in.shown, left_in.template_ids,
            coalesce(nullif(d.variables -> 'item_attributes', 'null'),
                     (SELECT r.attributes FROM recipient r WHERE r.id = d.recipient_id)))
    FROM (SELECT m.digest_id, m.shown, count(*)::integer AS items, array_agg(m.template_id) AS template_ids
          FROM moved m GROUP BY 1, 2) left_in
    WHERE d.id = left_in.digest_id
$$;
