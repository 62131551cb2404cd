-- Queue statistics are always stale, so each reader forbids the scan and sort that they suggest.

CREATE OR REPLACE FUNCTION pop_ids(queue text, max integer) RETURNS bigint[]
LANGUAGE sql SET search_path = tidings_private, pg_temp SET enable_seqscan = off SET enable_sort = off
SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
AS $$ SELECT ARRAY(SELECT m.message::bigint FROM pgmq.pop(queue, max) m) $$;

-- pgmq has no call that looks without writing.
CREATE OR REPLACE FUNCTION peek(queue text, max integer, OUT msg_ids bigint[], OUT ids bigint[])
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp SET enable_seqscan = off SET enable_sort = off AS $$
BEGIN
    EXECUTE format('SELECT array_agg(msg_id), array_agg(message::bigint)
                    FROM (SELECT msg_id, message FROM pgmq.%I WHERE vt <= clock_timestamp() ORDER BY msg_id LIMIT $1) oldest',
                   'q_' || queue)
    INTO msg_ids, ids USING max;
END
$$;
