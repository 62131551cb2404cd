-- A stage does not wait for a slow function. It holds the event or message as filter_slow, and leaves a question.
-- A worker answers that while it holds no lock that a stage needs, and the stage then meets the answer.

CREATE OR REPLACE FUNCTION is_slow_decision(d decision) RETURNS boolean
LANGUAGE sql IMMUTABLE
AS $$ SELECT d.reason IS NOT DISTINCT FROM 'filter_slow' $$;

CREATE OR REPLACE FUNCTION question_rank(e tidings.event) RETURNS smallint
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp
AS $$ SELECT CASE WHEN is_critical_event(e.id) THEN 0 ELSE array_position(enum_range(NULL::lane), e.priority) END $$;

-- Events with the same dedup_key, or that could fold into each other, are in one line.
CREATE OR REPLACE FUNCTION line_of_event(event_id bigint) RETURNS bytea
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
BEGIN
    RETURN (SELECT CASE WHEN e.dedup_key IS NULL THEN e.key ELSE state_key(e.app, e.tenant, e.dedup_key) END
            FROM keyed_events(ARRAY[event_id]) e);
END
$$;

CREATE OR REPLACE FUNCTION is_awaited(q question) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
BEGIN
    RETURN EXISTS (SELECT FROM tidings.event e
                   WHERE e.id = q.event_id AND (q.notification_id <> 0 OR e.status || '' IN ('pending', 'waiting')))
       AND (q.notification_id = 0
            OR (SELECT n.settled_at IS NULL FROM notification n WHERE n.id = q.notification_id) IS TRUE);
END
$$;

-- Whether an earlier event of its line, outside the batch, has yet to get past its filters.
CREATE OR REPLACE FUNCTION follows_question(event_id bigint, line bytea, batch bigint[]) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
BEGIN
    RETURN EXISTS (SELECT FROM question q
                   WHERE q.line = line AND q.event_id < event_id AND q.event_id <> ALL (batch) AND is_awaited(q));
END
$$;

-- What the filters say of an event: their recorded answer, or else what they say now.
CREATE OR REPLACE FUNCTION filters_decision(event_id bigint, is_critical boolean, expires_at timestamptz,
                                            at timestamptz)
RETURNS decision
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    answered question;
BEGIN
    SELECT * INTO answered FROM question q
    WHERE q.notification_id = 0 AND q.event_id = event_id AND q.good_until IS NOT NULL;
    RETURN CASE WHEN NOT FOUND THEN ask_filters(event_id, is_critical, at)
                WHEN answered.status = 'waiting' THEN hold_event(
                    event_id, answered.reason, answered.detail, asked_again_at(answered.reason, at), expires_at, at)
                WHEN answered.status IS NOT NULL
                    THEN new_decision(event_id, answered.status, answered.reason, answered.detail) END;
END
$$;

CREATE OR REPLACE FUNCTION event_record_45_questions(passed bigint[], stopped decision[], at timestamptz) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    held bigint[] := ARRAY(SELECT r.id FROM unnest(stopped) r WHERE is_slow_decision(r));
BEGIN
    IF EXISTS (SELECT FROM question q WHERE q.notification_id = 0) THEN
        DELETE FROM question q WHERE q.notification_id = 0
           AND q.event_id = ANY (passed || ARRAY(SELECT r.id FROM unnest(stopped) r WHERE NOT is_slow_decision(r)));
    END IF;
    IF held <> '{}' THEN
        INSERT INTO question (notification_id, event_id, app, rank, line, former_reason)
        SELECT 0, e.id, e.app, question_rank(e), line_of_event(e.id), e.reason
        FROM tidings.event e WHERE e.id = ANY (held)
        ON CONFLICT ON CONSTRAINT question_pkey DO UPDATE SET good_until = NULL;
        PERFORM wake_workers('question');
    END IF;
END
$$;

-- After the checks before sending. An answer serves one try, but a digest keeps its answers until it has them all.
CREATE OR REPLACE FUNCTION record_check_questions(ids bigint[], stopped decision[], at timestamptz) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    held bigint[];
BEGIN
    held := ARRAY(SELECT r.id FROM unnest(stopped) r WHERE is_slow_decision(r));
    DELETE FROM question q
    WHERE q.notification_id = ANY (ids) AND (q.notification_id <> ALL (held) OR q.good_until <= at AND NOT EXISTS (
        SELECT FROM question other WHERE other.notification_id = q.notification_id AND other.good_until IS NULL));
    IF held <> '{}' THEN
        INSERT INTO question (notification_id, event_id, app, rank)
        SELECT waiter.id, e.id, e.app, question_rank(e)
        FROM unnest(held) waiter (id), notification n, tidings.event e
        WHERE n.id = ANY (waiter.id || ARRAY(SELECT i.notification_id FROM digest_item i WHERE i.digest_id = waiter.id))
          AND e.id = n.event_id AND EXISTS (SELECT FROM checked_types() c WHERE c.app = n.app AND c.type = n.type)
        ON CONFLICT DO NOTHING;
        PERFORM wake_workers('question');
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION tidings.apps_with_questions() RETURNS text[]
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
DECLARE
    apps text[] := ARRAY(
        WITH RECURSIVE asking (app) AS (
            SELECT min(q.app) FROM question q WHERE q.good_until IS NULL
            UNION ALL
            SELECT (SELECT min(q.app) FROM question q WHERE q.good_until IS NULL AND q.app > a.app)
            FROM asking a WHERE a.app IS NOT NULL)
        SELECT a.app FROM asking a WHERE a.app IS NOT NULL);
BEGIN
    RETURN CASE WHEN apps <> '{}' OR has_apps_functions() THEN apps END;
END
$$;
COMMENT ON FUNCTION tidings.apps_with_questions IS
    'The apps whose events or messages wait for answer_question. Null if the hub has no filter or last check.';

-- The most urgent, unless an earlier event of its line has to go first. A line whose answer is unused waits.
CREATE OR REPLACE FUNCTION next_question(app text) RETURNS question
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp SET enable_seqscan = off SET enable_sort = off AS $$
#variable_conflict use_variable
DECLARE
    urgent question;
    first question;
BEGIN
    FOR urgent IN SELECT * FROM question q WHERE q.app = app AND q.good_until IS NULL ORDER BY q.rank, q.event_id LOOP
        SELECT * INTO first FROM question q
        WHERE q.line = urgent.line AND q.event_id < urgent.event_id AND is_awaited(q) ORDER BY q.event_id LIMIT 1;
        IF NOT FOUND THEN
            RETURN urgent;
        ELSIF first.good_until IS NULL THEN
            RETURN first;
        END IF;
    END LOOP;
    RETURN NULL;
END
$$;

-- The messages and digests that are next to hear what an event's last check says.
CREATE OR REPLACE FUNCTION open_questions_about(event_id bigint) RETURNS bigint[]
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp SET enable_seqscan = off AS $$
#variable_conflict use_variable
BEGIN
    RETURN ARRAY(SELECT q.notification_id FROM question q
                 WHERE q.event_id = event_id AND q.good_until IS NULL AND q.notification_id <> 0 LIMIT 1000);
END
$$;

CREATE OR REPLACE FUNCTION tidings.answer_question(app text) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp SET timezone = 'UTC' SET jit = off AS $$
DECLARE
    asked question;
    answer decision;
    answers decision[];
BEGIN
    PERFORM begin_stage(), set_config('tidings.function_calls', 'full', true);
    IF NOT pg_try_advisory_xact_lock(hashtextextended('tidings.answer_question ' || app, 0)) THEN
        RETURN false;
    END IF;
    asked := next_question(app);
    IF asked.event_id IS NULL THEN
        RETURN false;
    ELSIF NOT is_awaited(asked) THEN
        DELETE FROM question q
        WHERE q.event_id = asked.event_id AND NOT is_awaited(q)
          AND q.notification_id = ANY (asked.notification_id || open_questions_about(asked.event_id));
    ELSIF clock_timestamp() > statement_timestamp() + interval '1 second' THEN
        NULL;  -- it waited for a lock, and what is left of the time would be unfair to the function
    ELSIF asked.notification_id = 0 THEN
        answer := ask_filters(asked.event_id, is_critical_event(asked.event_id), clock());
        PERFORM answer_event(asked, answer);
    ELSE
        answers := ask_about_messages(asked.event_id);
        PERFORM answer_messages(asked.event_id, answers, clock() + (clock_timestamp() - statement_timestamp()));
    END IF;
    RETURN true;
END
$$;
COMMENT ON FUNCTION tidings.answer_question IS
    'Asks the filters or the last check about one of an app''s events, and releases what waited as filter_slow. '
    'Set statement_timeout first. False: there is nothing to ask, or another worker is asking for this app.';
GRANT EXECUTE ON FUNCTION tidings.apps_with_questions, tidings.answer_question TO tidings_worker;

-- The rest of its line goes back to the planner unasked, since this event may make them repeats.
CREATE OR REPLACE FUNCTION answer_event(asked question, answer decision) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    held bigint[] := ARRAY(
        SELECT e.id FROM tidings.event e
        WHERE e.id = ANY (asked.event_id || ARRAY(SELECT q.event_id FROM question q
                                                  WHERE q.line = asked.line AND q.event_id > asked.event_id
                                                  ORDER BY q.event_id LIMIT 100))
          AND e.status || '' = 'waiting' AND e.reason = 'filter_slow'
        FOR NO KEY UPDATE SKIP LOCKED);
BEGIN
    UPDATE question q SET good_until = clock(), status = answer.status, reason = answer.reason, detail = answer.detail
    WHERE q.notification_id = 0 AND q.event_id = asked.event_id;
    IF asked.event_id = ANY (held) THEN
        PERFORM release_events(held);
        UPDATE tidings.event e
        SET reason = (SELECT q.former_reason FROM question q WHERE q.notification_id = 0 AND q.event_id = e.id),
            detail = NULL, due_at = clock()
        WHERE e.id = ANY (held);
        DELETE FROM question q WHERE q.notification_id = 0 AND q.event_id = ANY (array_remove(held, asked.event_id));
    END IF;
END
$$;

-- The last check's decisions, by the ids of those that wait for them. It stops early in the statement, so that each
-- person's call has nearly the full time, and only one that hangs meets the timeout.
CREATE OR REPLACE FUNCTION ask_about_messages(event_id bigint) RETURNS decision[]
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    is_for_each_person boolean := (SELECT is_checked_for_each_person(e.app, e.type) FROM tidings.event e
                                   WHERE e.id = event_id);
    person record;
    d decision;
    answers decision[] := ARRAY[]::decision[];
BEGIN
    FOR person IN
        SELECT checked_person(is_for_each_person, n.recipient_id, n.recipient) AS recipient, array_agg(w.id) AS waiters
        FROM unnest(open_questions_about(event_id)) WITH ORDINALITY w (id, place),
        LATERAL (SELECT x.recipient_id, x.recipient FROM notification x
                 WHERE x.id = w.id AND x.settled_at IS NULL OFFSET 0) n
        GROUP BY 1 ORDER BY min(w.place)
    LOOP
        d := ask_last_check(event_id, person.recipient, clock());
        answers := answers || ARRAY(SELECT new_decision(waiter, d.status, d.reason, d.detail)
                                    FROM unnest(person.waiters) waiter);
        EXIT WHEN clock_timestamp() > statement_timestamp() + function_time_a_batch();
    END LOOP;
    RETURN answers;
END
$$;

-- A message must be claimed soon after its last answer, or is asked about again: a last check is for the last moment.
CREATE OR REPLACE FUNCTION answer_messages(event_id bigint, answers decision[], at timestamptz) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    good_until timestamptz := at + interval '30 seconds';
    waiters bigint[];
BEGIN
    WITH answered AS (
        UPDATE question q
        SET good_until = good_until, status = answer.status, reason = answer.reason, detail = answer.detail
        FROM unnest(answers) answer,
        LATERAL (SELECT x.ctid FROM question x WHERE x.notification_id = answer.id AND x.event_id = event_id
                 FOR UPDATE SKIP LOCKED) unlocked
        WHERE q.ctid = unlocked.ctid
        RETURNING q.notification_id)
    SELECT array_agg(a.notification_id) INTO waiters FROM answered a;
    waiters := ARRAY(
        SELECT n.id FROM notification n
        WHERE n.id = ANY (waiters) AND n.status || '' = 'waiting' AND n.reason = 'filter_slow'
          AND NOT EXISTS (SELECT FROM question q WHERE q.notification_id = n.id AND q.good_until IS NULL)
        FOR NO KEY UPDATE SKIP LOCKED);
    UPDATE question q SET good_until = good_until WHERE q.notification_id = ANY (waiters) AND q.event_id <> event_id;
    UPDATE notification n SET status = 'queued', reason = NULL, due_at = least(n.due_at, clock())
    WHERE n.id = ANY (waiters);
END
$$;
