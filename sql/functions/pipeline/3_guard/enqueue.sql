-- Every write that leaves a row `queued` puts it on its lane. Claim skips a message that is stale.
CREATE OR REPLACE FUNCTION enqueue_notifications() RETURNS trigger
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    batch record;
BEGIN
    FOR batch IN
        SELECT q.channel, q.lane, q.ids, l.queue
        FROM (SELECT n.channel, n.lane, array_agg(to_jsonb(n.id)) AS ids FROM new_rows n WHERE n.status = 'queued'
              GROUP BY 1, 2) q
        LEFT JOIN lane_queue l USING (channel, lane)
    LOOP
        IF is_pull_channel(batch.channel) THEN
            PERFORM queue_for_rendering(batch.ids, batch.lane);
        ELSIF batch.queue IS NULL THEN
            PERFORM wait_for_provider(ARRAY(SELECT unnest(batch.ids)::bigint), clock());
        ELSE
            -- The form that the others call.
            PERFORM count(*) FROM pgmq.send_batch(batch.queue, batch.ids, NULL::jsonb[], now());
            PERFORM wake_workers(batch.channel || ' ' || batch.lane);
        END IF;
    END LOOP;
    RETURN NULL;
END
$$;
CREATE OR REPLACE TRIGGER t90_enqueue_new AFTER INSERT ON notification REFERENCING NEW TABLE AS new_rows
    FOR EACH STATEMENT EXECUTE FUNCTION enqueue_notifications();
CREATE OR REPLACE TRIGGER t90_enqueue_changed AFTER UPDATE ON notification REFERENCING NEW TABLE AS new_rows
    FOR EACH STATEMENT EXECUTE FUNCTION enqueue_notifications();
