-- A provider that can serve gets its channel's queues, and ends the wait of what had none.
CREATE OR REPLACE FUNCTION open_lanes() RETURNS trigger
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    queue_name text;
BEGIN
    FOR queue_name IN
        INSERT INTO lane_queue (channel, lane, queue)
        SELECT NEW.channel, p, format('tidings_%s_%s', NEW.channel, p) FROM unnest(enum_range(NULL::lane)) p
        ON CONFLICT DO NOTHING RETURNING queue
    LOOP
        PERFORM pgmq.create(queue_name);
        -- pgmq.pop reads in the order of ids, so this index would only be written to.
        EXECUTE format('DROP INDEX IF EXISTS pgmq.%I', 'q_' || queue_name || '_vt_idx');
        PERFORM vacuum_eagerly(format('pgmq.%I', 'q_' || queue_name)::regclass);
    END LOOP;
    UPDATE notification n SET due_at = clock()
    WHERE n.status = 'waiting' AND n.reason = 'no_provider' AND n.channel = NEW.channel;
    RETURN NULL;
END
$$;
CREATE OR REPLACE TRIGGER open_lanes AFTER INSERT OR UPDATE ON provider
    FOR EACH ROW WHEN (NEW.enabled) EXECUTE FUNCTION open_lanes();

CREATE OR REPLACE FUNCTION tidings.lanes()
RETURNS TABLE (channel text, priority text, concurrency integer, has_work boolean)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp SET jit = off AS $$
    SELECT l.channel, l.lane::text, c.concurrency, has_messages(l.queue)
    FROM lane_queue l JOIN channel c ON c.name = l.channel
    ORDER BY l.lane, l.channel
$$;
COMMENT ON FUNCTION tidings.lanes IS 'The queues that workers claim from, and which of them hold work.';
GRANT EXECUTE ON FUNCTION tidings.lanes TO tidings_worker, tidings_reader, tidings_admin, tidings_api;
