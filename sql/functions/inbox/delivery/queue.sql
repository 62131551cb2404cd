-- Recipients pull these channels from the hub, so their texts are stored and never see a provider.
CREATE OR REPLACE FUNCTION is_pull_channel(channel text) RETURNS boolean
LANGUAGE sql IMMUTABLE
AS $$ SELECT channel IN ('inbox', 'rss') $$;

-- One message carries many notifications, which are then rendered and stored together.
CREATE OR REPLACE FUNCTION queue_for_rendering(ids jsonb[], lane lane) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    PERFORM count(*) FROM pgmq.send_batch('tidings_file_' || lane, ARRAY(
        SELECT to_jsonb(ids[first:first + chunk_size() - 1])
        FROM generate_series(1, cardinality(ids), chunk_size()) first));
    PERFORM wake_workers('file');
END
$$;

CREATE OR REPLACE FUNCTION ids_queued_for_rendering() RETURNS SETOF bigint
LANGUAGE sql STABLE AS $$
    SELECT jsonb_array_elements_text(batch.message)::bigint
    FROM (TABLE pgmq.q_tidings_file_express UNION ALL TABLE pgmq.q_tidings_file_standard
          UNION ALL TABLE pgmq.q_tidings_file_bulk) batch
$$;
