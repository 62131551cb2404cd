-- A large audience is planned in chunks, one lane down, since it is itself bulk work. One with very many contacts
-- keeps its lane. An event whose key belongs to one that is in chunks queues behind it, to keep their order.
-- The steps that it has started need not.
CREATE OR REPLACE FUNCTION defer_large_events(event_ids bigint[]) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    WITH counted AS MATERIALIZED (
        SELECT e.id, e.app, e.tenant, e.dedup_key,
               CASE WHEN names_a_set(e.recipients) THEN audience_size(e.app, e.category, e.recipients)
                    ELSE cardinality(e.recipients) END AS size
        FROM tidings.event e WHERE e.id = ANY (event_ids)),
    deferred AS (
        -- Only an app's last event in a batch can be too large, so none in the batch has to follow it.
        UPDATE tidings.event e
        SET status = 'planning', reason = NULL, detail = NULL, due_at = due_since(e, clock()),
            actor_snapshot = snapshot_of_actor(e.app, e.actor),
            priority = CASE WHEN s.size <= chunk_size() THEN e.priority
                            WHEN e.priority = 'express' THEN 'standard' ELSE 'bulk' END
        FROM counted s
        WHERE e.id = s.id AND CASE
            WHEN s.size > chunk_size() THEN true
            WHEN s.size > small_audience()
                 AND contact_count_of_events(ARRAY[s.id]) > chunk_size() * contacts_for_a_recipient() THEN true
            ELSE s.dedup_key IS NOT NULL AND e.run_id IS NULL AND EXISTS (
                SELECT FROM fanout f
                WHERE f.dedup_key = s.dedup_key AND f.app = s.app AND same_tenant(f.tenant, s.tenant)
                  AND NOT f.set_aside) END
        RETURNING e.id, e.app, e.tenant, e.dedup_key, e.priority)
    INSERT INTO fanout (event_id, app, tenant, dedup_key, lane) SELECT * FROM deferred;
END
$$;

CREATE OR REPLACE FUNCTION record_cancelled_chunk(chunk fanout, at timestamptz) RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    INSERT INTO notification (event_id, app, tenant, type, category, class, lane, campaign_id, recipient, recipient_id,
                              status, reason, created_at, due_at, expires_at, settled_at)
    SELECT e.id, e.app, e.tenant, e.type, e.category, e.class, e.priority, e.campaign_id,
           shown_name(t.kind, t.recipient), t.recipient_id, 'discarded', 'cancelled', at, at,
           coalesce(e.expires_at, at), at
    FROM tidings.event e, unnest(chunk.targets) t WHERE e.id = chunk.event_id
$$;

-- In the first lane that has any, the apps take turns, and so do the tenants of each. With its event locked, a cancel
-- sees each chunk as planned or as not, and an open one is passed over.
CREATE OR REPLACE FUNCTION next_chunk() RETURNS fanout
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    first record;
    chunk fanout;
BEGIN
    FOR first IN
        SELECT f.*, own.last_served
        FROM (SELECT x.lane, x.app, x.tenant, x.event_id, x.dedup_key, min(x.id) AS id FROM fanout x
              WHERE NOT x.set_aside GROUP BY 1, 2, 3, 4, 5) f
        LEFT JOIN queue_turn t ON t.parent = group_named('chunks', f.lane)
        LEFT JOIN queue_turn own ON own.parent = group_named('chunks', f.lane, f.app)
        ORDER BY f.lane, (f.app <= t.last_served) IS TRUE, f.app COLLATE "C",
                 tenant_part(f.tenant) <= coalesce(own.last_served, ''), tenant_part(f.tenant) COLLATE "C", f.event_id
    LOOP
        CONTINUE WHEN EXISTS (SELECT FROM fanout earlier
                              WHERE earlier.dedup_key = first.dedup_key AND earlier.app = first.app
                                AND same_tenant(earlier.tenant, first.tenant)
                                AND earlier.event_id < first.event_id AND NOT earlier.set_aside);
        PERFORM FROM tidings.event e WHERE e.id = first.event_id FOR NO KEY UPDATE SKIP LOCKED;
        CONTINUE WHEN NOT FOUND;
        SELECT * INTO chunk FROM fanout f WHERE f.id = first.id FOR UPDATE SKIP LOCKED;
        CONTINUE WHEN NOT FOUND;
        PERFORM end_turn(group_named('chunks', first.lane), first.app);
        IF tenant_part(first.tenant) <> coalesce(first.last_served, '') THEN
            PERFORM end_turn(group_named('chunks', first.lane, first.app), tenant_part(first.tenant));
        END IF;
        RETURN chunk;
    END LOOP;
    RETURN NULL;
END
$$;

-- One step of a large audience. Returns whether the chunk is done with.
CREATE OR REPLACE FUNCTION advance_chunk(chunk fanout, at timestamptz) RETURNS boolean
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    half integer := cardinality(chunk.targets) / 2;
BEGIN
    IF chunk.targets IS NULL THEN
        RETURN write_down_audience(chunk);
    ELSIF EXISTS (SELECT FROM tidings.event e WHERE e.id = chunk.event_id AND e.cancelled_at IS NOT NULL) THEN
        PERFORM record_cancelled_chunk(chunk, at);
    ELSIF half > 0 AND contact_count(ARRAY(SELECT t.recipient_id FROM unnest(chunk.targets) t))
                       > chunk_size() * contacts_for_a_recipient() THEN
        UPDATE fanout f SET targets = chunk.targets[:half] WHERE f.id = chunk.id;
        INSERT INTO fanout (event_id, app, tenant, dedup_key, lane, targets)
        VALUES (chunk.event_id, chunk.app, chunk.tenant, chunk.dedup_key, chunk.lane, chunk.targets[half + 1:]);
        RETURN false;
    ELSE
        PERFORM plan_audiences(ARRAY[(chunk.event_id, chunk.targets)::audience], at,
                               features_of(ARRAY[chunk.event_id], at));
    END IF;
    RETURN true;
END
$$;

CREATE OR REPLACE FUNCTION plan_next_fanout(at timestamptz) RETURNS integer
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    chunk fanout := next_chunk();
BEGIN
    IF chunk.id IS NULL THEN
        RETURN 0;
    END IF;
    BEGIN
        -- An event that was cancelled before it was all written down has ended already.
        IF (SELECT e.status FROM tidings.event e WHERE e.id = chunk.event_id) <> 'planning' THEN
            DELETE FROM fanout f WHERE f.event_id = chunk.event_id;
        ELSIF advance_chunk(chunk, at) THEN
            DELETE FROM fanout f WHERE f.id = chunk.id;
            UPDATE tidings.event e SET status = 'planned'
            WHERE e.id = chunk.event_id AND NOT EXISTS (SELECT FROM fanout f WHERE f.event_id = chunk.event_id);
        END IF;
    EXCEPTION WHEN OTHERS THEN
        IF is_passing_error(SQLSTATE) THEN
            RAISE;
        END IF;
        UPDATE fanout f SET set_aside = true WHERE f.event_id = chunk.event_id;
        PERFORM stop_events(ARRAY[new_decision(chunk.event_id, 'failed', 'plan_error', SQLERRM)], at);
    END;
    RETURN 1;
END
$$;
