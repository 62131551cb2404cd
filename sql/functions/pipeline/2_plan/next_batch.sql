-- The pending events of one app to plan next: those given, and earlier ones that share a key with them, whatever their
-- lane. They are in the order of their tenants' turns, from first_part, and then oldest first. It ends with the event
-- that reaches most_recipients. stuck has the events that are locked or wait for an attached table, and those whose
-- key has an earlier event that is stuck.
CREATE OR REPLACE FUNCTION next_batch(
    event_ids bigint[], most_recipients integer, first_part text,
    OUT batch bigint[], OUT recipients integer, OUT stuck bigint[]
)
LANGUAGE plpgsql AS $$
DECLARE
    earlier bigint[] := earlier_with_same_keys(event_ids, batch_size() + 1);
    locked tidings.event;
    looked_at bigint[] := event_ids;
    offered bigint[] := event_ids || earlier[:batch_size()];
BEGIN
    IF EXISTS (SELECT FROM attached_table) THEN
        offered := ARRAY(SELECT unnest(offered) EXCEPT SELECT unnest(events_ahead_of_tables(offered, clock())));
    END IF;
    SELECT '{}'::bigint[], 0, '{}'::bigint[] INTO batch, recipients, stuck;
    FOR locked.id, locked.app, locked.category, locked.recipients IN
        SELECT e.id, e.app, e.category, e.recipients FROM tidings.event e
        WHERE e.id = ANY (offered) AND e.status || '' = 'pending'
        ORDER BY tenant_part(e.tenant) COLLATE "C" < first_part, tenant_part(e.tenant) COLLATE "C", e.id
        FOR NO KEY UPDATE SKIP LOCKED
    LOOP
        batch := batch || locked.id;
        recipients := recipients + CASE WHEN names_a_set(locked.recipients)
                                        THEN audience_size(locked.app, locked.category, locked.recipients)
                                        ELSE cardinality(locked.recipients) END
                      + CASE WHEN 'endpoints:' = ANY (locked.recipients) THEN endpoint_count(locked.id) ELSE 0 END;
        IF recipients >= most_recipients THEN
            looked_at := ARRAY(SELECT id FROM unnest(event_ids[:array_position(event_ids, locked.id)]) id
                               WHERE id <= locked.id);
            EXIT;
        END IF;
    END LOOP;
    IF cardinality(batch) < cardinality(event_ids) + cardinality(earlier) THEN
        batch := without_overtakers(batch, ARRAY(SELECT unnest(event_ids || earlier) EXCEPT SELECT unnest(batch)));
        stuck := ARRAY(SELECT unnest(looked_at) WHERE NOT batch && earlier EXCEPT SELECT unnest(batch));
    END IF;
END
$$;

-- Other pending events that come before one of these with the same key, oldest first.
CREATE OR REPLACE FUNCTION earlier_with_same_keys(event_ids bigint[], most_for_a_key integer) RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    PERFORM FROM tidings.event e WHERE e.id = ANY (event_ids) AND num_nonnulls(e.dedup_key, e.idempotency_key) > 0
    LIMIT 1;
    IF NOT FOUND THEN
        RETURN '{}'::bigint[];
    END IF;
    RETURN ARRAY(
        WITH keyed AS (
            SELECT e.app, e.tenant, e.dedup_key, e.idempotency_key, max(e.id) AS id FROM tidings.event e
            WHERE e.id = ANY (event_ids) AND num_nonnulls(e.dedup_key, e.idempotency_key) > 0 GROUP BY 1, 2, 3, 4)
        SELECT earlier.id
        FROM (SELECT app, tenant, dedup_key, max(id) AS id FROM keyed WHERE dedup_key IS NOT NULL GROUP BY 1, 2, 3) k,
        LATERAL (SELECT e.id FROM tidings.event e
                 WHERE e.status = 'pending' AND e.dedup_key = k.dedup_key AND e.app = k.app AND e.id < k.id
                   AND same_tenant(e.tenant, k.tenant) AND e.id <> ALL (event_ids)
                 ORDER BY e.id LIMIT most_for_a_key) earlier
        UNION
        SELECT earlier.id FROM keyed k,
        LATERAL (SELECT e.id FROM tidings.event e
                 WHERE e.status = 'pending' AND e.idempotency_key = k.idempotency_key AND e.app = k.app AND e.id < k.id
                   AND same_tenant(e.tenant, k.tenant)
                 ORDER BY e.id LIMIT 1) earlier
        WHERE earlier.id <> ALL (event_ids)
        ORDER BY 1);
END
$$;

-- The batch, less each event that would pass a pending one of its key which was left out.
CREATE OR REPLACE FUNCTION without_overtakers(batch bigint[], left_out bigint[]) RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT placed.id
        FROM (SELECT e.id, x.is_in, x.place,
                     (e.dedup_key IS NULL
                      OR bool_and(x.is_in) OVER (PARTITION BY e.app, e.tenant, e.dedup_key ORDER BY e.id))
                     AND (e.idempotency_key IS NULL
                          OR first_value(x.is_in) OVER (PARTITION BY e.app, e.tenant, e.idempotency_key ORDER BY e.id))
                         AS is_in_turn
              FROM (SELECT *, true FROM unnest(batch) WITH ORDINALITY
                    UNION ALL SELECT unnest(left_out), NULL, false) x (id, place, is_in),
              LATERAL (SELECT * FROM tidings.event WHERE id = x.id AND status || '' = 'pending' OFFSET 0) e) placed
        WHERE placed.is_in AND placed.is_in_turn ORDER BY placed.place);
END
$$;
