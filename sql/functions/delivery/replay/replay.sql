CREATE OR REPLACE FUNCTION is_replayable(n notification) RETURNS boolean
LANGUAGE sql IMMUTABLE
AS $$ SELECT n.status = 'failed' OR n.status = 'discarded' AND n.reason = 'endpoint_disabled' $$;

-- Why a failed notification cannot go again; null if it can.
CREATE OR REPLACE FUNCTION replay_obstacle(n notification, at timestamptz) RETURNS text
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT CASE WHEN NOT is_replayable(n) THEN format('it is %s, not failed', n.status)
                WHEN n.relation = 'endpoint'
                     AND endpoint_refusal((SELECT p FROM endpoint p WHERE p.id = n.recipient), n.type) IS NOT NULL
                    THEN 'its endpoint is disabled, or no longer takes it'
                WHEN e.has_secrets THEN 'its secrets have been wiped; send a new event'
                WHEN e.cancelled_at IS NOT NULL THEN 'its event was cancelled'
                WHEN e.expires_at <= at THEN 'its event has expired'
                WHEN tells_of_past_state(e) THEN 'its dedup_key has changed state since, or been forgotten'
                WHEN EXISTS (SELECT FROM expiring_event x WHERE x.event_id = e.id AND x.cleared_before IS NOT NULL)
                    THEN 'its event is past retention, and is being removed'
                WHEN n.type = 'tidings.digest' AND has_lost_items(n) THEN 'its items are past retention'
                WHEN NOT EXISTS (SELECT FROM event_type t, category c
                                 WHERE t.app = e.app AND t.name = e.type AND c.app = e.app AND c.name = e.category)
                    THEN 'its event type or category has been deleted' END
    FROM tidings.event e WHERE e.id = n.event_id
$$;

-- Cleaning locks a failure before it condemns its event or items, so only a look after this lock is sure.
CREATE OR REPLACE FUNCTION lock_for_replay(ids bigint[]) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        PERFORM refuse('conflict', 'a replay needs the READ COMMITTED isolation level');
    END IF;
    PERFORM FROM notification n WHERE n.id = ANY (ids) AND is_replayable(n) ORDER BY n.id FOR NO KEY UPDATE;
END
$$;

CREATE OR REPLACE FUNCTION replay_notifications(ids bigint[], at timestamptz) RETURNS integer
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    set_aside_events bigint[];
    replayed integer;
BEGIN
    PERFORM lock_for_replay(ids);
    SELECT array_agg(n.id), array_agg(DISTINCT n.event_id) FILTER (WHERE n.reason = 'plan_error')
    INTO ids, set_aside_events
    FROM notification n WHERE n.id = ANY (ids) AND replay_obstacle(n, at) IS NULL;
    UPDATE notification n
    SET status = 'queued', reason = NULL, detail = NULL, settled_at = NULL, sent_at = NULL, withdrawn_for = NULL,
        tries = 0, tried = NULL, unanswered = NULL, replays = n.replays + 1, replayed_at = at, due_at = at,
        expires_at = coalesce(e.expires_at, at + default_lifetime()),
        -- Text that could not be rendered gets the template as it is now; all else stays as it was.
        template_id = CASE WHEN n.reason = 'template_error' THEN e.template_id ELSE n.template_id END,
        snapshot = CASE WHEN n.reason <> 'template_error' THEN n.snapshot END
    FROM tidings.event e
    WHERE n.id = ANY (ids) AND is_replayable(n) AND n.reason <> 'plan_error' AND e.id = n.event_id;
    GET DIAGNOSTICS replayed = ROW_COUNT;
    RETURN replayed + plan_again(set_aside_events);
END
$$;

-- Returns set-aside events to the planner. Their real notifications replace the stand-ins.
CREATE OR REPLACE FUNCTION plan_again(event_ids bigint[]) RETURNS integer
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    resumed record;
    stand_ins integer;
BEGIN
    DELETE FROM notification n WHERE n.event_id = ANY (event_ids) AND n.reason = 'plan_error';
    GET DIAGNOSTICS stand_ins = ROW_COUNT;
    UPDATE fanout f SET set_aside = false WHERE f.event_id = ANY (event_ids);
    FOR resumed IN
        UPDATE tidings.event e
        SET status = CASE WHEN EXISTS (SELECT FROM fanout f WHERE f.event_id = e.id) THEN 'planning' ELSE 'pending' END,
            reason = NULL, detail = NULL, due_at = clock()
        WHERE e.id = ANY (event_ids) AND e.status = 'failed'
        RETURNING e.id, e.priority, e.app, e.tenant
    LOOP
        PERFORM tidings_pgmq.send('plan', to_jsonb(resumed.id),
                                  plan_header(resumed.priority, resumed.app, resumed.tenant), 'epoch'::timestamptz),
                wake_workers('plan');
    END LOOP;
    RETURN stand_ins;
END
$$;

CREATE OR REPLACE FUNCTION tidings.replay(app text, id bigint, tenant text DEFAULT NULL) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    obstacle text;
BEGIN
    PERFORM lock_for_replay(ARRAY(SELECT n.id FROM notification n
                                  WHERE n.id = id AND n.app = app AND in_tenant(n.tenant, tenant)));
    SELECT replay_obstacle(n, clock()) INTO obstacle
    FROM notification n WHERE n.id = id AND n.app = app AND in_tenant(n.tenant, tenant);
    IF NOT FOUND THEN
        PERFORM refuse('not_found', format('app "%s" has no notification %s', app, id));
    ELSIF obstacle IS NOT NULL THEN
        PERFORM refuse('conflict', format('notification %s cannot be replayed: %s', id, obstacle));
    END IF;
    PERFORM replay_notifications(ARRAY[id], clock());
    PERFORM audit('notification.replayed', app, id::text, tenant => n.tenant) FROM notification n WHERE n.id = id;
END
$$;
COMMENT ON FUNCTION tidings.replay IS
    'Gives a failed notification a fresh set of tries, under the same message id. Consent is checked again.';
GRANT EXECUTE ON FUNCTION tidings.replay TO tidings_admin, tidings_api;

-- A null matches anything, except as the app.
CREATE OR REPLACE FUNCTION failures_like(
    app text, type text, channel text, reason text, provider text, event_id bigint, tenant text
) RETURNS SETOF notification
LANGUAGE sql STABLE AS $$
    SELECT * FROM tidings_private.notification n
    WHERE n.app = failures_like.app AND n.status = 'failed'
      AND (failures_like.type IS NULL OR n.type = failures_like.type)
      AND (failures_like.channel IS NULL OR n.channel = failures_like.channel)
      AND (failures_like.reason IS NULL OR n.reason = failures_like.reason)
      AND (failures_like.provider IS NULL OR n.provider = failures_like.provider)
      AND (failures_like.event_id IS NULL OR n.event_id = failures_like.event_id)
      AND (failures_like.tenant IS NULL OR tidings_private.is_of_tenant(n.tenant, failures_like.tenant))
$$;

CREATE OR REPLACE FUNCTION tidings.replay_failed(
    app text, type text DEFAULT NULL, channel text DEFAULT NULL, reason text DEFAULT NULL, provider text DEFAULT NULL,
    event_id bigint DEFAULT NULL, since timestamptz DEFAULT NULL, until timestamptz DEFAULT NULL,
    tenant text DEFAULT NULL
) RETURNS integer
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp SET timezone = 'UTC' AS $$
#variable_conflict use_variable
DECLARE
    replayed integer;
BEGIN
    PERFORM require_app(app);
    replayed := replay_in_turn(ARRAY(
        SELECT n.id FROM failures_like(app, type, channel, reason, provider, event_id, tenant) n
        WHERE (since IS NULL OR n.settled_at >= since) AND (until IS NULL OR n.settled_at < until)
          AND replay_obstacle(n, clock()) IS NULL), clock());
    PERFORM audit('notification.replayed', app, NULL, jsonb_strip_nulls(jsonb_build_object(
        'count', replayed, 'type', type, 'channel', channel, 'reason', reason, 'provider', provider,
        'event_id', event_id, 'since', since, 'until', until, 'tenant', tenant)));
    RETURN replayed;
END
$$;
COMMENT ON FUNCTION tidings.replay_failed IS
    'Replays the failed notifications that match every filter given, and returns how many. '
    'since and until bound the time of failure.';
GRANT EXECUTE ON FUNCTION tidings.replay_failed TO tidings_admin, tidings_api;

CREATE OR REPLACE FUNCTION tidings.replay_obstacles(
    app text DEFAULT NULL, type text DEFAULT NULL, channel text DEFAULT NULL, reason text DEFAULT NULL,
    provider text DEFAULT NULL, event_id bigint DEFAULT NULL, since timestamptz DEFAULT NULL, tenant text DEFAULT NULL
) RETURNS TABLE (is_earlier boolean, obstacle text, count bigint)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp SET jit = off AS $$
    SELECT require_app(app) WHERE app IS NOT NULL;
    SELECT coalesce(n.settled_at < since, false),
           CASE WHEN (n.settled_at < since) IS NOT TRUE THEN replay_obstacle(n, clock()) END, count(*)
    FROM app a,
         failures_like(a.name, replay_obstacles.type, replay_obstacles.channel, replay_obstacles.reason,
                       replay_obstacles.provider, replay_obstacles.event_id, replay_obstacles.tenant) n
    WHERE a.name = coalesce(replay_obstacles.app, a.name) GROUP BY 1, 2 ORDER BY 1, 3 DESC, 2;
$$;
COMMENT ON FUNCTION tidings.replay_obstacles IS
    'Counts the failed notifications of any app that match, by why replay_failed would leave them: they are earlier '
    'than since, or have an obstacle. The row with neither counts those that it would take.';
GRANT EXECUTE ON FUNCTION tidings.replay_obstacles TO tidings_reader, tidings_admin, tidings_api;
