-- Has the gates judge again what a changed setting held. The tick does it in two rounds: the second
-- finds what a planner or a worker was just then holding by the old setting.
CREATE OR REPLACE FUNCTION look_again(reason text, app text, type text) RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp
AS $$ INSERT INTO recheck (reason, app, type, due_at) VALUES ($1, $2, $3, clock()) $$;

CREATE OR REPLACE FUNCTION tick_06_recheck_held(at timestamptz) RETURNS boolean
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    job recheck;
    events bigint[];
    messages bigint[];
BEGIN
    SELECT * INTO job FROM recheck r WHERE r.due_at <= at ORDER BY r.id LIMIT 1;
    IF NOT FOUND THEN
        RETURN false;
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
        WHERE n.status = 'waiting' AND n.reason IN ('muted', 'quiet_hours') AND n.reason = job.reason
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
        UPDATE recheck r SET is_last_round = true, due_at = at + interval '10 seconds', after_event = 0, after_notification = 0
        WHERE r.id = job.id;
    END IF;
    RETURN true;
END
$$;
