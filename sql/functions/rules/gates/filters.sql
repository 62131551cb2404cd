-- Why the hub will not call a DBA's function; null if it will. The stages run as the hub's owner
-- and cannot change role, so a function must bring the rights of its own owner.
CREATE OR REPLACE FUNCTION objection_to(function regprocedure, owner text) RETURNS text
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT CASE WHEN p.prokind <> 'f' OR p.proretset OR p.prorettype <> 'text'::regtype THEN 'must return one text'
                WHEN NOT p.prosecdef AND NOT pg_has_role(p.proowner, current_user, 'USAGE')
                    THEN 'must be SECURITY DEFINER, so that it runs with its owner''s rights and not the hub''s'
                WHEN pg_get_userbyid(p.proowner) <> objection_to.owner
                    THEN 'has changed its owner since it was registered'
                WHEN NOT has_function_privilege(p.oid, 'EXECUTE')
                    THEN format('must be executable by role %I', current_user) END
    FROM pg_proc p WHERE p.oid = objection_to.function
$$;

-- Calls a DBA's function read-only, in a subtransaction that is always rolled back.
CREATE OR REPLACE FUNCTION call_function(function text, owner text, event tidings.event,
                                         OUT answer text, OUT error text, OUT state text)
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    has_answered boolean := false;
    objection text;
BEGIN
    objection := objection_to((function || '(tidings.event)')::regprocedure, owner);
    IF objection IS NOT NULL THEN
        RAISE 'it %', objection;
    END IF;
    PERFORM set_config('transaction_read_only', 'on', true), set_config('lock_timeout', '10ms', true),
            set_config('enable_seqscan', 'on', true), set_config('plan_cache_mode', 'auto', true),
            set_config('search_path', format('%I, public, pg_temp', (parse_ident(function))[1]), true);
    EXECUTE pg_catalog.format('SELECT pg_catalog.left(%s($1), 500)', function) INTO answer USING event;
    has_answered := true;
    RAISE 'roll back';
EXCEPTION WHEN OTHERS OR assert_failure OR query_canceled THEN
    state := SQLSTATE;
    error := CASE WHEN NOT has_answered THEN left(format('%s: %s', function, SQLERRM), 1000) END;
END
$$;

CREATE OR REPLACE FUNCTION ask_function(function text, owner text, event tidings.event,
                                        OUT answer text, OUT error text, OUT is_blocked boolean)
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    state text;
BEGIN
    error := function || ': ' || reason_not_to_ask(function, event);
    is_blocked := error IS NOT NULL;
    IF is_blocked THEN
        RETURN;
    END IF;
    SELECT * INTO answer, error, state FROM call_function(function, owner, event);
    is_blocked := state = '55P03';
    IF state = '57014' THEN
        PERFORM note_hang(function, event);
    ELSIF error IS NULL THEN
        PERFORM forget_hangs(function, event);
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION ask_last_check(c last_check, event tidings.event, OUT answer text, OUT error text,
                                          OUT is_blocked boolean)
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    PERFORM require_time_for_a_check();
    SELECT * INTO answer, error, is_blocked FROM ask_function(c.function, c.owner, event);
END
$$;

-- Once a batch's filters have taken this long, its other events stay pending, so that the other lanes get their turn.
CREATE OR REPLACE FUNCTION filter_time_a_turn() RETURNS interval
LANGUAGE sql IMMUTABLE
AS $$ SELECT interval '200 milliseconds' $$;

-- The first objection of an app's filters, in the order of their names. A broken filter does not
-- silence a critical event.
CREATE OR REPLACE FUNCTION ask_filters(event_id bigint, is_critical boolean, at timestamptz) RETURNS decision
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
DECLARE
    e tidings.event;
    filter event_filter;
    reply record;
BEGIN
    SELECT * INTO e FROM tidings.event WHERE id = event_id;
    FOR filter IN SELECT * FROM event_filter f WHERE f.app = e.app AND (f.type IS NULL OR f.type = e.type)
                  ORDER BY f.name LOOP
        reply := ask_function(filter.function, filter.owner, e);
        IF reply.answer IS NOT NULL THEN
            RETURN new_decision(e.id, 'discarded', 'filtered', format('%s: %s', filter.name, reply.answer));
        END IF;
        CONTINUE WHEN reply.error IS NULL OR is_critical;
        RETURN CASE WHEN reply.is_blocked
            THEN hold_event(e.id, 'filter_blocked', reply.error, at + interval '5 seconds', e.expires_at, at)
            ELSE new_decision(e.id, 'failed', 'plan_error', reply.error) END;
    END LOOP;
    RETURN NULL;
END
$$;

-- What the last checks say of these events' notifications. The decisions carry event ids.
CREATE OR REPLACE FUNCTION ask_last_checks(event_ids bigint[], at timestamptz) RETURNS SETOF decision
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT e.id, CASE WHEN reply.is_blocked THEN 'waiting' WHEN reply.error IS NULL THEN 'discarded' ELSE 'failed' END,
           CASE WHEN reply.is_blocked THEN 'filter_blocked'
                WHEN reply.error IS NULL THEN 'no_longer_needed' ELSE 'check_error' END,
           coalesce(reply.error, reply.answer), CASE WHEN reply.is_blocked THEN at + interval '5 seconds' END,
           NULL::bigint
    FROM tidings.event e,
    LATERAL (SELECT l FROM last_check l WHERE l.app = e.app AND l.type = e.type OFFSET 0) c,
    ask_last_check(c.l, e) reply
    WHERE e.id = ANY (event_ids) AND (reply.answer IS NOT NULL OR reply.error IS NOT NULL
                                      AND (SELECT r.urgency FROM event_rule r WHERE r.event_id = e.id) <> 'critical');
END
$$;

CREATE OR REPLACE FUNCTION send_check_60_last_check(ids bigint[], at timestamptz) RETURNS SETOF decision
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF EXISTS (SELECT FROM last_check) THEN
        RETURN QUERY
        SELECT unnest(checked.notification_ids), r.status, r.reason, r.detail, r.due_at, NULL::bigint
        FROM (SELECT n.event_id, array_agg(n.id) AS notification_ids FROM notification n
              WHERE n.id = ANY (ids) AND EXISTS (SELECT FROM last_check c WHERE c.app = n.app AND c.type = n.type)
              GROUP BY n.event_id) checked,
        ask_last_checks(ARRAY[checked.event_id], at) r;
    END IF;
END
$$;
