-- Recipients pull these channels from the hub, so their notifications are filed and never see a provider.
CREATE OR REPLACE FUNCTION is_filed(channel text) RETURNS boolean
LANGUAGE sql IMMUTABLE
AS $$ SELECT channel IN ('inbox', 'rss') $$;

-- One message carries many notifications, which are then rendered and filed together.
CREATE OR REPLACE FUNCTION queue_for_filing(ids jsonb[], priority priority) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    PERFORM count(*) FROM pgmq.send_batch('tidings_file_' || priority, ARRAY(
        SELECT to_jsonb(ids[first:first + part_size() - 1]) FROM generate_series(1, cardinality(ids), part_size()) first));
    PERFORM wake_workers('file');
END
$$;

CREATE OR REPLACE FUNCTION ids_queued_for_filing() RETURNS SETOF bigint
LANGUAGE sql STABLE AS $$
    SELECT jsonb_array_elements_text(batch.message)::bigint
    FROM (TABLE pgmq.q_tidings_file_express UNION ALL TABLE pgmq.q_tidings_file_standard
          UNION ALL TABLE pgmq.q_tidings_file_bulk) batch
$$;
