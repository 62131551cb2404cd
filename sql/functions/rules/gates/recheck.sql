-- Has the gates judge again what a changed setting held. The tick does it in two rounds: the second
-- finds what a planner or a worker was just then holding by the old setting.
CREATE OR REPLACE FUNCTION look_again(reason text, app text, type text) RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp
AS $$ INSERT INTO recheck (reason, app, type, due_at) VALUES (reason, app, type, clock()) $$;

-- The backlog that a mute was told to discard goes even if the mute has been lifted since, but not
-- if that scope, or a narrower one, holds again.
CREATE OR REPLACE FUNCTION is_to_discard(job recheck, app text, type text, created_at timestamptz, at timestamptz)
RETURNS boolean
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT is_within(is_to_discard.app, is_to_discard.type, job.app, job.type)
        AND is_to_discard.created_at <= job.due_at
       AND NOT EXISTS (SELECT FROM mute m
                       WHERE m.action = 'hold' AND (m.until IS NULL OR m.until > is_to_discard.at)
                         AND is_within(is_to_discard.app, is_to_discard.type, m.app, m.type)
                         AND is_within(m.app, m.type, job.app, job.type))
$$;

-- An event with a state is left to the gates, which take states in turn.
CREATE OR REPLACE FUNCTION discard_held(job recheck, at timestamptz) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    events decision[] := ARRAY(
        SELECT new_decision(e.id, 'discarded', 'muted', e.detail) FROM tidings.event e
        WHERE e.status = 'waiting' AND e.reason = 'muted' AND e.id > job.after_event AND e.state IS NULL
          AND is_to_discard(job, e.app, e.type, e.created_at, at)
        ORDER BY e.id LIMIT 1000 FOR NO KEY UPDATE SKIP LOCKED);
    messages decision[] := ARRAY(
        SELECT new_decision(n.id, 'discarded', 'muted') FROM notification n
        WHERE n.status = 'waiting' AND n.reason = 'muted' AND n.id > job.after_notification
          AND is_to_discard(job, n.app, n.type, n.created_at, at)
        ORDER BY n.id LIMIT 1000 FOR NO KEY UPDATE SKIP LOCKED);
BEGIN
    PERFORM stop_events(events, at), apply_decisions(messages);
    IF events = '{}' AND messages = '{}' THEN
        DELETE FROM recheck r WHERE r.id = job.id;
    ELSE
        UPDATE recheck r SET after_event = coalesce(events[cardinality(events)].id, r.after_event),
                             after_notification = coalesce(messages[cardinality(messages)].id, r.after_notification)
        WHERE r.id = job.id;
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION tick_06_recheck_held(at timestamptz) RETURNS boolean
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    job recheck;
    events bigint[];
    messages bigint[];
BEGIN
    SELECT * INTO job FROM recheck r WHERE r.due_at <= at ORDER BY r.reason <> 'discard', r.id LIMIT 1;
    IF NOT FOUND THEN
        RETURN false;
    ELSIF job.reason = 'discard' THEN
        PERFORM discard_held(job, at);
        RETURN true;
    ELSIF job.reason = 'folded' THEN
        PERFORM end_needless_folds(job.app, at);
    END IF;
    events := ARRAY(
        SELECT e.id FROM tidings.event e
        WHERE e.status = 'waiting' AND e.reason = 'muted' AND job.reason = 'muted' AND e.id > job.after_event
          AND is_within(e.app, e.type, job.app, job.type)
        ORDER BY e.id LIMIT 2000 FOR NO KEY UPDATE SKIP LOCKED);
    messages := ARRAY(
        SELECT n.id FROM notification n
        WHERE n.status = 'waiting' AND n.reason IN ('muted', 'quiet_hours')  -- the index notification_held
          AND n.reason = job.reason
          AND n.id > job.after_notification AND is_within(n.app, n.type, job.app, job.type)
        ORDER BY n.id LIMIT 2000 FOR NO KEY UPDATE SKIP LOCKED);
    UPDATE tidings.event e SET due_at = least(e.due_at, at) WHERE e.id = ANY (events);
    UPDATE notification n SET due_at = least(n.due_at, at) WHERE n.id = ANY (messages);

    IF events <> '{}' OR messages <> '{}' THEN
        UPDATE recheck r SET after_event = coalesce(events[cardinality(events)], r.after_event),
                             after_notification = coalesce(messages[cardinality(messages)], r.after_notification)
        WHERE r.id = job.id;
    ELSIF job.is_last_round THEN
        DELETE FROM recheck r WHERE r.id = job.id;
    ELSE
        UPDATE recheck r
        SET is_last_round = true, due_at = at + interval '10 seconds', after_event = 0, after_notification = 0
        WHERE r.id = job.id;
    END IF;
    RETURN true;
END
$$;
