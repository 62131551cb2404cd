-- A large audience is planned in chunks, one lane down, since it is itself bulk work. An event
-- whose key belongs to one that is still in chunks queues behind it, to keep their order.
CREATE OR REPLACE FUNCTION defer_large_events(event_ids bigint[]) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    WITH sized AS (
        SELECT e.id, e.app, e.dedup_key,
               CASE WHEN names_a_set(e.recipients) THEN audience_size(e.app, e.category, e.recipients)
                    ELSE cardinality(e.recipients) END > chunk_size() AS is_large
        FROM tidings.event e WHERE e.id = ANY (event_ids)),
    deferred AS (
        -- Only the last event of a batch can be large, so none in the batch has to follow it.
        UPDATE tidings.event e
        SET status = 'planning', reason = NULL, detail = NULL, due_at = NULL,
            priority = CASE WHEN NOT s.is_large THEN e.priority
                            WHEN e.priority = 'express' THEN 'standard' ELSE 'bulk' END
        FROM sized s
        WHERE e.id = s.id AND (s.is_large OR s.dedup_key IS NOT NULL AND EXISTS (
            SELECT FROM fanout f WHERE f.dedup_key = s.dedup_key AND f.app = s.app AND NOT f.set_aside))
        RETURNING e.id, e.app, e.dedup_key, e.priority)
    INSERT INTO fanout (event_id, app, dedup_key, lane) SELECT * FROM deferred;
END
$$;

-- One snapshot of the audience, so that nobody is missed or told twice as groups change.
CREATE OR REPLACE FUNCTION write_down_audience(whole fanout) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    INSERT INTO fanout (event_id, app, dedup_key, lane, targets)
    SELECT whole.event_id, whole.app, whole.dedup_key, whole.lane,
           array_agg((t.kind, t.recipient, t.recipient_id)::target)
    FROM tidings.event e, audience_of_many(e.app, e.category, e.recipients) WITH ORDINALITY t
    WHERE e.id = whole.event_id
    GROUP BY (t.ordinality - 1) / chunk_size() ORDER BY (t.ordinality - 1) / chunk_size();
END
$$;

CREATE OR REPLACE FUNCTION record_cancelled_chunk(chunk fanout, at timestamptz) RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    INSERT INTO notification (event_id, app, type, category, class, lane, campaign_id, recipient, recipient_id,
                              status, reason, created_at, due_at, expires_at, settled_at)
    SELECT e.id, e.app, e.type, e.category, e.class, e.priority, e.campaign_id, shown_name(t.kind, t.recipient),
           t.recipient_id, 'discarded', 'cancelled', at, at, coalesce(e.expires_at, at), at
    FROM tidings.event e, unnest(chunk.targets) t WHERE e.id = chunk.event_id
$$;

CREATE OR REPLACE FUNCTION plan_next_fanout(at timestamptz) RETURNS integer
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    chunk fanout;
BEGIN
    -- With its event locked, a cancel sees each chunk as planned or as not, and an open one is passed over.
    SELECT * INTO chunk FROM fanout f
    WHERE NOT f.set_aside AND NOT EXISTS (
        SELECT FROM fanout earlier
        WHERE earlier.dedup_key = f.dedup_key AND earlier.app = f.app AND earlier.event_id < f.event_id
          AND NOT earlier.set_aside)
      AND EXISTS (SELECT FROM tidings.event e WHERE e.id = f.event_id FOR NO KEY UPDATE SKIP LOCKED)
    ORDER BY f.lane, f.event_id, f.id LIMIT 1;
    IF NOT FOUND THEN
        RETURN 0;
    END IF;
    BEGIN
        IF chunk.targets IS NULL THEN
            PERFORM write_down_audience(chunk);
        ELSIF EXISTS (SELECT FROM tidings.event e WHERE e.id = chunk.event_id AND e.cancelled_at IS NOT NULL) THEN
            PERFORM record_cancelled_chunk(chunk, at);
        ELSE
            PERFORM plan_audiences(ARRAY[(chunk.event_id, chunk.targets)::audience], at);
        END IF;
        DELETE FROM fanout f WHERE f.id = chunk.id;
        UPDATE tidings.event e SET status = 'planned'
        WHERE e.id = chunk.event_id AND NOT EXISTS (SELECT FROM fanout f WHERE f.event_id = chunk.event_id);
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
