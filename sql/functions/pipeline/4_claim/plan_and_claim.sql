-- An event on a quiet hub is spared a second transaction.
CREATE OR REPLACE FUNCTION tidings.plan_and_claim(idle_lanes jsonb)
RETURNS TABLE (handled integer, queue_group text, job tidings.job)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp SET timezone = 'UTC'
SET jit = off SET plan_cache_mode = force_generic_plan SET work_mem = '32MB' AS $$
BEGIN
    PERFORM begin_stage();
    -- The enqueue trigger sends no notice for these. take_short_lanes does, for those that it leaves.
    PERFORM set_config('tidings.lanes_to_claim', idle_lanes::text, true);
    handled := plan_turn();
    PERFORM set_config('tidings.lanes_to_claim', '', true);
    RETURN NEXT;
    IF handled > 0 THEN
        RETURN QUERY SELECT handled, c.* FROM hand_out_taken(take_short_lanes(idle_lanes)) c;
    END IF;
END
$$;
COMMENT ON FUNCTION tidings.plan_and_claim IS
    'Plans a turn, and has the result of plan in every row. The rows after the first are as claim_within gives '
    'them, for each lane that then holds no more than its room in idle_lanes, such as {"email express": 8}.';
GRANT EXECUTE ON FUNCTION tidings.plan_and_claim TO tidings_worker;

-- Where all that waits in a lane fits its room, there is nothing to share out.
CREATE OR REPLACE FUNCTION take_short_lanes(rooms jsonb) RETURNS portion[]
LANGUAGE plpgsql SET enable_seqscan = off SET enable_sort = off SET enable_bitmapscan = off AS $$
DECLARE
    taken portion[];
    longer text[];
BEGIN
    WITH waiting AS MATERIALIZED (
        SELECT lane.name, found.msg_ids, found.size <= lane.room::integer AS fits
        FROM jsonb_each(rooms) lane (name, room),
        LATERAL (SELECT array_agg(first.msg_id) AS msg_ids, sum(jsonb_array_length(first.message)) AS size
                 FROM (SELECT x.msg_id, x.message FROM send_message x
                       WHERE x.queue_group > lane.name || ' ' AND x.queue_group < after_group(lane.name)
                         AND x.is_visible
                       ORDER BY x.queue_group LIMIT lane.room::integer + 1 FOR UPDATE SKIP LOCKED) first) found),
    emptied AS (
        DELETE FROM send_message m WHERE m.msg_id = ANY (ARRAY(SELECT unnest(w.msg_ids) FROM waiting w WHERE w.fits))
        RETURNING m.queue_group, m.message)
    SELECT coalesce(array_agg((e.queue_group, ARRAY(SELECT jsonb_array_elements(e.message)::bigint))::portion), '{}'),
           ARRAY(SELECT w.name FROM waiting w WHERE NOT w.fits)
    INTO taken, longer FROM emptied e;
    IF longer <> '{}' THEN
        PERFORM wake_workers(name) FROM unnest(longer) name;
    END IF;
    RETURN taken;
END
$$;
