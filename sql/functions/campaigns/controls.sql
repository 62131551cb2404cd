CREATE OR REPLACE FUNCTION tidings.pause_campaign(id bigint) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT lock_campaign($1, '{confirmed,running,paused}', 'paused');
    UPDATE campaign k SET status = 'paused' WHERE k.id = $1;
$$;
COMMENT ON FUNCTION tidings.pause_campaign IS 'Holds all of a campaign that has not gone out. Calls in progress complete. It still expires.';

CREATE OR REPLACE FUNCTION tidings.resume_campaign(id bigint) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp SET timezone = 'UTC' SET jit = off AS $$
    SELECT lock_campaign($1, '{confirmed,running,paused}', 'resumed');
    UPDATE campaign k SET status = CASE WHEN k.started_at IS NULL THEN 'confirmed' ELSE 'running' END, detail = NULL
    WHERE k.id = $1 AND k.status = 'paused';
    -- The next tick may be a second away.
    SELECT advance_campaign(k, clock()) FROM campaign k WHERE k.id = $1 AND k.status = 'running';
$$;
COMMENT ON FUNCTION tidings.resume_campaign IS 'Lets a paused campaign go on from where it was. Resuming twice changes nothing.';

CREATE OR REPLACE FUNCTION tidings.cancel_campaign(id bigint) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp SET jit = off AS $$
    SELECT lock_campaign($1, '{draft,previewed,confirmed,running,paused,cancelled}', 'cancelled');
    UPDATE campaign k SET status = 'cancelled' WHERE k.id = $1;
$$;
COMMENT ON FUNCTION tidings.cancel_campaign IS
    'Ends a campaign for good. Calls in progress complete. If nothing was sent, its place in the week is free again.';

CREATE OR REPLACE FUNCTION withdraw_campaign_event(event_id bigint) RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    SELECT stop_events(ARRAY(SELECT (e.id, 'discarded', 'cancelled', NULL, NULL)::ruling FROM tidings.event e
                             WHERE e.id = $1 AND e.status IN ('pending', 'waiting') FOR NO KEY UPDATE), clock());
    SELECT withdraw(ARRAY(SELECT n.id FROM notification n WHERE n.event_id = $1 AND n.settled_at IS NULL), 'cancelled');
$$;

CREATE OR REPLACE FUNCTION tidings.retry_campaign(id bigint, recipient text DEFAULT NULL) RETURNS integer
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp SET jit = off AS $$
#variable_conflict use_variable
DECLARE
    k campaign := lock_campaign(id, '{running,paused,finished}', 'retried');
    failures record;
    retried integer := 0;
BEGIN
    IF k.expires_at <= clock() THEN
        PERFORM refuse('conflict', format('campaign %s has expired, so it cannot be retried', id));
    END IF;
    FOR failures IN
        SELECT p.event_id, f.ids FROM campaign_part p,
        LATERAL (SELECT array_agg(n.id) AS ids FROM notification n
                 WHERE n.event_id = p.event_id AND n.status = 'failed' AND (recipient IS NULL OR n.recipient = recipient)) f
        WHERE p.campaign_id = id AND f.ids IS NOT NULL
    LOOP
        PERFORM reopen_campaign_part(id, failures.event_id);
        retried := retried + replay_notifications(failures.ids, clock());
    END LOOP;
    PERFORM audit('campaign.retried', k.app, id::text, jsonb_build_object('count', retried));
    RETURN retried;
END
$$;
COMMENT ON FUNCTION tidings.retry_campaign IS
    'Sends again only what failed, or only one recipient''s, and returns how many messages that is. A finished campaign runs until they have settled.';
GRANT EXECUTE ON FUNCTION tidings.pause_campaign, tidings.resume_campaign, tidings.cancel_campaign, tidings.retry_campaign
    TO tidings_admin, tidings_api;

CREATE OR REPLACE FUNCTION reopen_campaign_part(campaign_id bigint, event_id bigint) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    PERFORM FROM campaign k WHERE k.id = $1 FOR NO KEY UPDATE;
    UPDATE campaign_part p SET look_at = clock(), backlog = 1 WHERE p.event_id = $2 AND p.backlog = 0;
    IF FOUND THEN
        UPDATE campaign k SET status = 'running' WHERE k.id = $1 AND k.status = 'finished';
        INSERT INTO campaign_run (campaign_id) VALUES ($1) ON CONFLICT DO NOTHING;
    END IF;
END
$$;

-- A replay by any route puts work back into its campaign.
CREATE OR REPLACE FUNCTION follow_campaign_replay() RETURNS trigger
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    PERFORM reopen_campaign_part(NEW.campaign_id, NEW.event_id);
    RETURN NULL;
END
$$;
