-- The pending events to plan next, oldest first: those given, and any earlier ones that share a
-- key with them, whatever their lane. Always a prefix of that order, so keys keep their order.
CREATE OR REPLACE FUNCTION next_batch(event_ids bigint[], max integer) RETURNS bigint[]
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    wanted bigint[];
    locked tidings.event;
    batch bigint[] := ARRAY[]::bigint[];
    audience integer := 0;
BEGIN
    wanted := event_ids || ARRAY(
        WITH keyed AS (
            SELECT e.app, e.dedup_key, e.idempotency_key, max(e.id) AS id FROM tidings.event e
            WHERE e.id = ANY (event_ids) AND num_nonnulls(e.dedup_key, e.idempotency_key) > 0 GROUP BY 1, 2, 3)
        SELECT earlier.id
        FROM (SELECT app, dedup_key, max(id) AS id FROM keyed WHERE dedup_key IS NOT NULL GROUP BY 1, 2) k,
        LATERAL (SELECT e.id FROM tidings.event e
                 WHERE e.status = 'pending' AND e.dedup_key = k.dedup_key AND e.app = k.app AND e.id < k.id
                 ORDER BY e.id LIMIT max) earlier
        UNION
        SELECT earlier.id FROM keyed k,
        LATERAL (SELECT e.id FROM tidings.event e
                 WHERE e.status = 'pending' AND e.idempotency_key = k.idempotency_key AND e.app = k.app AND e.id < k.id
                 ORDER BY e.id LIMIT 1) earlier);

    FOR locked.id, locked.app, locked.category, locked.recipients IN
        SELECT e.id, e.app, e.category, e.recipients FROM tidings.event e
        WHERE e.id = ANY (wanted) AND e.status || '' = 'pending'
        ORDER BY e.id LIMIT max FOR NO KEY UPDATE SKIP LOCKED
    LOOP
        batch := batch || locked.id;
        audience := audience + CASE WHEN names_a_set(locked.recipients) THEN audience_size(locked.app, locked.category, locked.recipients)
                                    ELSE cardinality(locked.recipients) END;
        EXIT WHEN audience >= part_size();
    END LOOP;
    RETURN batch;
END
$$;

CREATE OR REPLACE FUNCTION plan_lane(lane priority, at timestamptz) RETURNS integer
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    batch_size constant integer := 500;
    queue text := 'tidings_plan_' || lane;
    oldest record;
    batch bigint[];
    done bigint[];
BEGIN
    SELECT * INTO oldest FROM peek(queue, batch_size);
    IF oldest.ids IS NULL THEN
        RETURN 0;
    END IF;
    batch := next_batch(oldest.ids, batch_size);
    IF batch <> '{}' THEN
        PERFORM plan_or_set_aside(batch, at);
    END IF;
    done := ARRAY(SELECT m.msg_id FROM unnest(oldest.msg_ids, oldest.ids) m (msg_id, event_id)
                  WHERE (SELECT e.status FROM tidings.event e WHERE e.id = m.event_id) IS DISTINCT FROM 'pending');
    PERFORM count(*) FROM pgmq.delete(queue, done);
    RETURN greatest(cardinality(batch), cardinality(done));
END
$$;
