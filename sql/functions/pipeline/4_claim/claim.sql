CREATE OR REPLACE FUNCTION tidings.claim(channel text, priority text, max integer) RETURNS SETOF tidings.job
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp SET timezone = 'UTC'
SET jit = off SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_variable
DECLARE
    queue text := (SELECT l.queue
                   FROM lane_queue l WHERE l.channel = channel AND l.lane = priority::tidings_private.lane);
    popped bigint[];
BEGIN
    PERFORM begin_stage();
    IF queue IS NULL THEN
        RETURN;
    END IF;
    popped := pop_ids(queue, least(max, 1000));
    IF popped <> '{}' THEN
        RETURN QUERY SELECT * FROM hand_out(popped, clock());
    END IF;
END
$$;
COMMENT ON FUNCTION tidings.claim IS
    'Takes up to max notifications off a lane, checks each again, and leases those that may go to their providers.';
GRANT EXECUTE ON FUNCTION tidings.claim TO tidings_worker;

CREATE OR REPLACE FUNCTION hand_out(ids bigint[], at timestamptz) RETURNS SETOF tidings.job
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    locked bigint[];
    checked gate_result;
    lease_token bigint;
BEGIN
    -- Two statements: only a snapshot taken after the locks shows a lease that their holder made.
    locked := ARRAY(SELECT n.id FROM notification n WHERE n.id = ANY (ids) AND n.status = 'queued'
                    FOR NO KEY UPDATE SKIP LOCKED);
    IF cardinality(locked) < cardinality(ids) THEN
        PERFORM queue_again_shortly(ARRAY(SELECT unnest(ids) EXCEPT SELECT unnest(locked)));
    END IF;
    ids := ARRAY(SELECT unnest(locked) EXCEPT SELECT l.notification_id
                                              FROM lease l WHERE l.notification_id = ANY (locked) ORDER BY 1);

    checked := run_send_check_steps(ids, at);
    PERFORM apply_decisions(checked.stopped);
    lease_token := route_notifications(checked.passed, at);
    RETURN QUERY SELECT * FROM jobs_for((
        SELECT array_agg((l.notification_id, l.template_id, l.snapshot, l.token, l.provider_id, l.provider)::job_source)
        FROM lease l WHERE l.notification_id = ANY (checked.passed) AND l.token = lease_token));
END
$$;

-- Someone's open transaction holds these rows. Waiting for it would stop the whole lane.
CREATE OR REPLACE FUNCTION queue_again_shortly(ids bigint[]) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    PERFORM pgmq.send_batch(l.queue, array_agg(to_jsonb(n.id) ORDER BY n.id), 1)
    FROM notification n JOIN lane_queue l USING (channel, lane)
    WHERE n.id = ANY (ids) AND n.status = 'queued' GROUP BY l.queue;
END
$$;
