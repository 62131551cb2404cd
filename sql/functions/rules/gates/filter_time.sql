-- Only statement_timeout can end a call that hangs. It is set before the statement, and fires once.

CREATE OR REPLACE FUNCTION tidings.limit_filter_time(seconds numeric) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF EXISTS (SELECT FROM event_filter) OR EXISTS (SELECT FROM last_check) THEN
        PERFORM set_config('statement_timeout', seconds || 's', true);
    END IF;
END
$$;
COMMENT ON FUNCTION tidings.limit_filter_time IS
    'Sets statement_timeout for the rest of the transaction, if the hub has a filter or a last check. '
    'Call it before plan, claim, settle or file_texts. A function that outlasts it fails only its event. '
    'If the statement itself is cancelled, try it again with more time.';
GRANT EXECUTE ON FUNCTION tidings.limit_filter_time TO tidings_worker;

-- How much of the statement's timeout is left, from 1 down to 0. Null if it has none.
CREATE OR REPLACE FUNCTION share_of_time_left() RETURNS numeric
LANGUAGE sql AS $$
    SELECT CASE WHEN allowed > 0
                THEN greatest(1 - extract(epoch FROM clock_timestamp() - statement_timestamp()) / allowed, 0) END
    FROM extract(epoch FROM current_setting('statement_timeout')::interval) allowed
$$;

-- With less than half, a function that is sound could be taken for one that hangs.
CREATE OR REPLACE FUNCTION is_short_of_time() RETURNS boolean
LANGUAGE sql
AS $$ SELECT (tidings_private.share_of_time_left() < 0.5) IS TRUE $$;

-- The event that hung last goes only at the head of a batch. Otherwise an error in an event before it
-- would undo its failure at every turn.
CREATE OR REPLACE FUNCTION must_await_next_turn(event_id bigint, batch bigint[]) RETURNS boolean
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    RETURN CASE WHEN event_id = pg_sequence_last_value('last_hung_event') THEN event_id > ANY (batch)
                ELSE is_short_of_time() END;
END
$$;

-- A claim cannot leave part of a digest for later, so it starts again with more time.
CREATE OR REPLACE FUNCTION require_time_for_a_check() RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF is_short_of_time() AND share_of_time_left() > 0 THEN
        RAISE query_canceled USING MESSAGE = 'too little of statement_timeout is left for the last checks';
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION hang_memory() RETURNS interval
LANGUAGE sql IMMUTABLE
AS $$ SELECT interval '10 minutes' $$;

-- Why a function is not called just now; null if it is. One that always hangs would otherwise take all the time.
CREATE OR REPLACE FUNCTION reason_not_to_ask(function text, event tidings.event) RETURNS text
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
BEGIN
    IF share_of_time_left() = 0 THEN
        RETURN 'another call has used up the time';
    END IF;
    RETURN (SELECT format('it hung %s times in a row, and is tried once a minute', count(*)) FROM function_hang h
            WHERE (h.function, h.app, h.type) = (function, event.app, event.type) AND h.at > clock() - hang_memory()
            HAVING count(*) >= 3 AND max(h.at) > clock() - interval '1 minute');
END
$$;

CREATE OR REPLACE FUNCTION note_hang(function text, event tidings.event) RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    INSERT INTO function_hang (function, app, type, at) VALUES (function, event.app, event.type, clock());
    SELECT setval('last_hung_event', event.id);
$$;

CREATE OR REPLACE FUNCTION forget_hangs(function text, event tidings.event) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
BEGIN
    IF EXISTS (SELECT FROM function_hang) THEN
        DELETE FROM function_hang h WHERE h.ctid = ANY (ARRAY(
            SELECT x.ctid FROM function_hang x WHERE (x.function, x.app, x.type) = (function, event.app, event.type)
            FOR UPDATE SKIP LOCKED));
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION clean_85_function_hangs(at timestamptz) RETURNS boolean
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    DELETE FROM function_hang h WHERE h.ctid = ANY (ARRAY(
        SELECT x.ctid FROM function_hang x WHERE x.at <= clean_85_function_hangs.at - hang_memory()
        FOR UPDATE SKIP LOCKED));
    SELECT false;
$$;
