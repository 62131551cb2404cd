CREATE OR REPLACE FUNCTION tidings.claim_within(channel text, priority text, max integer, rooms jsonb)
RETURNS TABLE (queue_group text, job tidings.job)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp SET timezone = 'UTC'
SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    PERFORM begin_stage();
    RETURN QUERY
    SELECT * FROM hand_out_taken(take_shares(group_named(channel, priority::lane), least(max, 1000), rooms));
END
$$;
COMMENT ON FUNCTION tidings.claim_within IS
    'Claims as a worker does, which knows how busy each group is: a provider, an app, a tenant or a host. '
    'rooms has the most to take from a group, by its name, and under "*" from any other. '
    'The job is null for one that may not go now.';

CREATE OR REPLACE FUNCTION tidings.claim(channel text, priority text, max integer) RETURNS SETOF tidings.job
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp SET timezone = 'UTC'
SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    taken portion[];
BEGIN
    PERFORM begin_stage();
    taken := take_up_to(group_named(channel, priority::lane), least(max, 1000));
    IF taken <> '{}' THEN
        RETURN QUERY SELECT * FROM hand_out_apart(lock_taken(taken), clock());
    END IF;
END
$$;
COMMENT ON FUNCTION tidings.claim IS
    'Takes up to max notifications off a lane, in equal shares of those who wait. Checks each again, and leases '
    'those that may go to their providers.';
GRANT EXECUTE ON FUNCTION tidings.claim, tidings.claim_within TO tidings_worker;

CREATE OR REPLACE FUNCTION hand_out_taken(taken portion[]) RETURNS TABLE (queue_group text, job tidings.job)
LANGUAGE plpgsql AS $$
BEGIN
    IF taken <> '{}' THEN
        -- A full join is always hashed or merged, however few rows the planner expects.
        RETURN QUERY
        SELECT t.queue_group, j FROM hand_out_apart(lock_taken(taken), clock()) j
        FULL JOIN (SELECT DISTINCT ON (id) id, p.queue_group FROM unnest(taken) p, unnest(p.ids) id) t ON t.id = j.id
        ORDER BY t.id;
    END IF;
END
$$;

-- For queued notifications that the caller has locked in an earlier statement: only a snapshot taken after the locks
-- shows a lease that their last holder made.
CREATE OR REPLACE FUNCTION hand_out(ids bigint[], at timestamptz) RETURNS SETOF tidings.job
LANGUAGE plpgsql AS $$
DECLARE
    checked gate_result;
    lease_token bigint;
BEGIN
    ids := ARRAY(SELECT unnest(ids)
                 EXCEPT SELECT l.notification_id FROM lease l WHERE l.notification_id = ANY (ids) ORDER BY 1);
    checked := run_send_check_steps(ids, at);
    PERFORM apply_decisions(checked.stopped);
    lease_token := route_notifications(checked.passed, at);
    RETURN QUERY SELECT * FROM jobs_for((
        SELECT array_agg((l.notification_id, l.template_id, l.snapshot, l.token, l.provider_id, l.provider)::job_source)
        FROM lease l WHERE l.notification_id = ANY (checked.passed) AND l.token = lease_token));
END
$$;
