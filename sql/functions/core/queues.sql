-- Queue statistics are always stale, so each reader forbids the scan and sort that they suggest.

CREATE OR REPLACE FUNCTION pop_ids(queue text, max integer) RETURNS bigint[]
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp SET enable_seqscan = off SET enable_sort = off
SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off AS $$
BEGIN
    RETURN ARRAY(SELECT m.message::bigint FROM pgmq.pop(queue, max) m);
END
$$;

-- pgmq has no call that looks without writing.
CREATE OR REPLACE FUNCTION has_messages(queue text) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp SET enable_seqscan = off SET enable_sort = off AS $$
DECLARE
    oldest bigint;
BEGIN
    EXECUTE format('SELECT msg_id FROM pgmq.%I WHERE vt <= clock_timestamp() ORDER BY msg_id LIMIT 1', 'q_' || queue)
        INTO oldest;
    RETURN oldest IS NOT NULL;
END
$$;

-- The same for the planner's queues, each by its name, so that the plan is kept between calls.
CREATE OR REPLACE FUNCTION oldest_events(max integer) RETURNS TABLE (lane lane, msg_ids bigint[], event_ids bigint[])
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp SET enable_seqscan = off SET enable_sort = off AS $$
BEGIN
    RETURN QUERY
    SELECT 'express'::lane, array_agg(m.msg_id), array_agg(m.message::bigint)
    FROM (SELECT * FROM pgmq.q_tidings_plan_express ORDER BY msg_id LIMIT max) m
    UNION ALL
    SELECT 'standard', array_agg(m.msg_id), array_agg(m.message::bigint)
    FROM (SELECT * FROM pgmq.q_tidings_plan_standard ORDER BY msg_id LIMIT max) m
    UNION ALL
    SELECT 'bulk', array_agg(m.msg_id), array_agg(m.message::bigint)
    FROM (SELECT * FROM pgmq.q_tidings_plan_bulk ORDER BY msg_id LIMIT max) m;
END
$$;
