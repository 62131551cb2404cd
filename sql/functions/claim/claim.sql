CREATE OR REPLACE FUNCTION tidings.claim(channel text, priority text, max integer) RETURNS SETOF tidings.job
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp SET timezone = 'UTC'
SET jit = off SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_variable
DECLARE
    queue text := (SELECT l.queue FROM lane l WHERE l.channel = channel AND l.priority = priority::tidings_private.priority);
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
    checked record;
    token bigint;
BEGIN
    -- Two statements: only a snapshot taken after the locks shows a lease that their holder made.
    ids := ARRAY(SELECT n.id FROM notification n WHERE n.id = ANY (ids) AND n.status = 'queued' ORDER BY n.id FOR NO KEY UPDATE);
    ids := ARRAY(SELECT unnest(ids) EXCEPT SELECT l.notification_id FROM lease l WHERE l.notification_id = ANY (ids) ORDER BY 1);

    SELECT * INTO checked FROM run_checks('send_check', ids, at);
    PERFORM apply_rulings(checked.stopped);
    token := route_notifications(checked.passed, at);
    RETURN QUERY SELECT * FROM jobs_for(checked.passed, token);
END
$$;
