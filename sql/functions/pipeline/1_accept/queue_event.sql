-- Writes to the queue's table, as pgmq.send does, but with a plan that is cached between calls.
-- No SET clause, for speed: every caller has pinned the search path.
CREATE OR REPLACE FUNCTION queue_event(event_id bigint, lane lane) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF lane = 'express' THEN
        INSERT INTO pgmq.q_tidings_plan_express (vt, message) VALUES (now(), to_jsonb(event_id));
    ELSIF lane = 'standard' THEN
        INSERT INTO pgmq.q_tidings_plan_standard (vt, message) VALUES (now(), to_jsonb(event_id));
    ELSE
        INSERT INTO pgmq.q_tidings_plan_bulk (vt, message) VALUES (now(), to_jsonb(event_id));
    END IF;
    -- NOTIFY makes commits take turns, so only the first caller to find the planner asleep sends it.
    IF pg_sequence_last_value('tidings_private.planner_asleep') = 1 THEN
        PERFORM setval('tidings_private.planner_asleep', 0), tidings_private.wake_workers('plan');
    END IF;
END
$$;
