CREATE OR REPLACE FUNCTION tidings.pause_campaign(id bigint) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT lock_campaign(id, '{confirmed,running,paused}', 'paused');
    UPDATE campaign k SET status = 'paused' WHERE k.id = pause_campaign.id;
$$;
COMMENT ON FUNCTION tidings.pause_campaign IS
    'Holds all of a campaign that has not gone out. Calls in progress complete. It still expires.';

CREATE OR REPLACE FUNCTION tidings.resume_campaign(id bigint) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp SET timezone = 'UTC' SET jit = off AS $$
    SELECT lock_campaign(id, '{confirmed,running,paused}', 'resumed');
    UPDATE campaign k SET status = CASE WHEN k.started_at IS NULL THEN 'confirmed' ELSE 'running' END, detail = NULL
    WHERE k.id = resume_campaign.id AND k.status = 'paused';
    -- The next tick may be a second away.
    SELECT advance_campaign(k, clock()) FROM campaign k WHERE k.id = resume_campaign.id AND k.status = 'running';
$$;
COMMENT ON FUNCTION tidings.resume_campaign IS
    'Lets a paused campaign go on from where it was. Resuming twice changes nothing.';

CREATE OR REPLACE FUNCTION tidings.cancel_campaign(id bigint) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp SET jit = off AS $$
    SELECT lock_campaign(id, '{draft,previewed,confirmed,running,paused,cancelled}', 'cancelled');
    UPDATE campaign k SET status = 'cancelled' WHERE k.id = cancel_campaign.id;
$$;
COMMENT ON FUNCTION tidings.cancel_campaign IS
    'Ends a campaign for good. Calls in progress complete. If nothing was sent, its place in the week is free again.';
GRANT EXECUTE ON FUNCTION tidings.pause_campaign, tidings.resume_campaign, tidings.cancel_campaign
    TO tidings_admin, tidings_api;

CREATE OR REPLACE FUNCTION withdraw_campaign_event(event_id bigint) RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    SELECT stop_events(ARRAY(SELECT new_decision(e.id, 'discarded', 'cancelled') FROM tidings.event e
                             WHERE e.id = withdraw_campaign_event.event_id AND e.status IN ('pending', 'waiting')
                             FOR NO KEY UPDATE), clock());
    SELECT withdraw(ARRAY(SELECT n.id FROM notification n
                          WHERE n.event_id = withdraw_campaign_event.event_id AND n.settled_at IS NULL), 'cancelled');
$$;
