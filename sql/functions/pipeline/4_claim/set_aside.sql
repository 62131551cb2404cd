-- An error on one notification would roll back its whole batch, and do so again at every turn. So a batch that
-- raises is halved until the one at fault is alone. That one is set aside, and tried again after ever longer waits.

-- `step` names a function of notification ids and the time.
CREATE OR REPLACE FUNCTION run_apart(step text, ids bigint[], at timestamptz) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF ids <> '{}' THEN
        EXECUTE format('SELECT %I($1, $2)', step) USING ids, at;
    END IF;
EXCEPTION WHEN OTHERS OR assert_failure THEN
    IF is_passing_error(SQLSTATE) THEN
        RAISE;
    ELSIF cardinality(ids) = 1 THEN
        PERFORM put_aside(ids[1], SQLSTATE, SQLERRM, at);
    ELSE
        PERFORM run_apart(step, ids[:cardinality(ids) / 2], at), run_apart(step, ids[cardinality(ids) / 2 + 1:], at);
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION hand_out_apart(ids bigint[], at timestamptz) RETURNS SETOF tidings.job
LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY SELECT * FROM hand_out(ids, at);
EXCEPTION WHEN OTHERS OR assert_failure THEN
    IF is_passing_error(SQLSTATE) OR ids = '{}' THEN
        RAISE;
    ELSIF cardinality(ids) = 1 THEN
        PERFORM put_aside(ids[1], SQLSTATE, SQLERRM, at);
    ELSE
        RETURN QUERY SELECT * FROM hand_out_apart(ids[:cardinality(ids) / 2], at);
        -- The first half's checks may have ended some of the second.
        RETURN QUERY SELECT * FROM hand_out_apart(ARRAY(
            SELECT n.id FROM notification n WHERE n.id = ANY (ids[cardinality(ids) / 2 + 1:]) AND n.status = 'queued'
        ), at);
    END IF;
END
$$;

-- One with a lease keeps it, so that it is not sent again. Any other is made to wait, unless that raises too.
CREATE OR REPLACE FUNCTION put_aside(id bigint, error_code text, problem text, at timestamptz) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    saved set_aside;
BEGIN
    INSERT INTO set_aside AS s (notification_id, error_code, problem, first_failed_at, failed_at, retry_at)
    VALUES (id, error_code, scrubbed(problem, id), at, at, at + interval '5 seconds')
    ON CONFLICT ON CONSTRAINT set_aside_pkey DO UPDATE
        SET error_code = excluded.error_code, problem = excluded.problem, failed_at = at,
            retry_at = greatest(excluded.retry_at, at + least(at - s.first_failed_at, interval '5 minutes'))
    RETURNING s.* INTO saved;
    PERFORM drop_reservations(ARRAY[id]);
    BEGIN
        PERFORM apply_decisions(ARRAY(SELECT new_decision(idle, 'waiting', 'hub_error', saved.problem, saved.retry_at)
                                      FROM unnest(lock_idle(ARRAY[id])) idle));
    EXCEPTION WHEN OTHERS OR assert_failure THEN
        NULL;  -- the row in set_aside brings it back
    END;
END
$$;

-- Locks those that have not ended, and that neither a worker nor an open transaction holds.
CREATE OR REPLACE FUNCTION lock_idle(ids bigint[]) RETURNS bigint[]
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    ids := ARRAY(SELECT n.id FROM notification n WHERE n.id = ANY (ids) AND n.settled_at IS NULL
                 FOR NO KEY UPDATE SKIP LOCKED);
    RETURN ARRAY(SELECT unnest(ids) EXCEPT SELECT l.notification_id FROM lease l WHERE l.notification_id = ANY (ids));
END
$$;

CREATE OR REPLACE FUNCTION set_aside_ids(at timestamptz) RETURNS SETOF bigint
LANGUAGE sql STABLE
AS $$ SELECT s.notification_id FROM tidings_private.set_aside s WHERE s.retry_at > at AND s.failed_at <= at $$;

-- After the steps that retry parked reports and lost leases.
CREATE OR REPLACE FUNCTION tick_31_retry_set_aside(at timestamptz) RETURNS boolean
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    due bigint[];
BEGIN
    IF NOT EXISTS (SELECT FROM set_aside) THEN
        RETURN false;
    END IF;
    DELETE FROM set_aside s WHERE s.notification_id = ANY (ARRAY(
        SELECT x.notification_id FROM set_aside x
        WHERE x.retry_at IS NULL AND x.failed_at < at - interval '10 minutes'
           OR NOT EXISTS (SELECT FROM notification n WHERE n.id = x.notification_id AND n.settled_at IS NULL OFFSET 0)
        FOR UPDATE SKIP LOCKED));
    due := lock_idle(ARRAY(
        SELECT s.notification_id FROM set_aside s
        WHERE s.retry_at IS NOT NULL AND s.notification_id NOT IN (SELECT * FROM set_aside_ids(at))
        ORDER BY s.retry_at LIMIT 500));
    UPDATE set_aside s SET retry_at = NULL WHERE s.notification_id = ANY (due);
    PERFORM run_apart('queue_set_aside', due, at);
    RETURN cardinality(due) = 500;
END
$$;

CREATE OR REPLACE FUNCTION queue_set_aside(ids bigint[], at timestamptz) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    UPDATE notification n SET status = 'queued', reason = NULL, due_at = least(n.due_at, at)
    WHERE n.id = ANY (ids) AND (n.status = 'queued' OR n.reason = ANY (line_reasons()));
END
$$;

CREATE OR REPLACE FUNCTION health_42_set_aside(at timestamptz) RETURNS SETOF finding
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT 'degraded'::health_status, 'messages_set_aside', NULL,
           format('The hub raised an error on %s of its notifications. The last was %s: %s',
                  count(*) OVER (), s.notification_id, s.problem),
           'Remove the cause of the error. Each is tried again within five minutes.'
    FROM set_aside s
    WHERE s.retry_at IS NOT NULL
      AND EXISTS (SELECT FROM notification n WHERE n.id = s.notification_id AND n.settled_at IS NULL OFFSET 0)
    ORDER BY s.failed_at DESC, s.notification_id DESC LIMIT 1
$$;
