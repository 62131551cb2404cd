-- There are two pgmq queues: `plan` has an event's id in each message, and `send` an array of notifications' ids.
-- Each message is in a group, named by a path of words that each end in a space:
--   plan <lane> <app> ~<tenant>
--   file <lane> <app> ~<tenant>                 inboxes and feeds
--   <channel> <lane> #<provider> <app> ~<tenant>
--   <channel> <lane> <app> ~<tenant> @<host>    where addresses are URLs
-- An app's own messages have no word for the tenant. The parts of a group take turns: down to the app by the functions
-- here, and below it by those in flows.sql. Queue statistics are always stale, so each reader forbids the scan and sort
-- that they suggest.

CREATE OR REPLACE FUNCTION group_named(stage text, lane lane, part text DEFAULT NULL) RETURNS text
LANGUAGE sql STABLE
AS $$ SELECT stage || ' ' || lane::text || ' ' || coalesce(part || ' ', '') $$;

CREATE OR REPLACE FUNCTION group_header(queue_group text) RETURNS jsonb
LANGUAGE sql STABLE
AS $$ SELECT jsonb_build_object('x-pgmq-group', queue_group) $$;

CREATE OR REPLACE FUNCTION plan_header(lane lane, app text, tenant text) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT tidings_private.group_header(tidings_private.group_named('plan', lane, app)
                                        || tidings_private.tenant_part(tenant))
$$;

-- The first name that sorts after a group and all of its parts.
CREATE OR REPLACE FUNCTION after_group(queue_group text) RETURNS text
LANGUAGE sql IMMUTABLE
AS $$ SELECT rtrim(queue_group) || '!' $$;

-- Up to max parts of a group that hold messages, from the one after the last served. One with no room is passed over.
CREATE OR REPLACE FUNCTION parts_in_turn(parent text, max integer, rooms jsonb DEFAULT NULL) RETURNS text[]
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_sort = off AS $$
#variable_conflict use_variable
DECLARE
    start text := (SELECT after_group(t.last_served) FROM queue_turn t WHERE t.parent = parent);
    lowest text := coalesce(start, parent);
    beyond text := after_group(parent);
    part text;
    parts text[] := '{}'::text[];
BEGIN
    WHILE cardinality(parts) < max LOOP
        SELECT parent || split_part(substr(m.queue_group, length(parent) + 1), ' ', 1) || ' ' INTO part
        FROM queued_message m WHERE m.queue_group >= lowest AND m.queue_group < beyond ORDER BY m.queue_group LIMIT 1;
        IF FOUND THEN
            lowest := after_group(part);
            CONTINUE WHEN rooms -> part = '0';
            parts := parts || part;
        ELSE
            EXIT WHEN start IS NULL;
            lowest := parent;
            beyond := start;
            start := NULL;
        END IF;
    END LOOP;
    RETURN parts;
END
$$;

-- Of two workers that serve a lane at once, only one moves its turns on, so that neither waits for the other.
CREATE OR REPLACE FUNCTION end_turn(parent text, last_served text) RETURNS void
LANGUAGE plpgsql STRICT AS $$
BEGIN
    IF pg_try_advisory_xact_lock(
        hashtextextended('tidings.turn ' || split_part(parent, ' ', 1) || split_part(parent, ' ', 2), 0)) THEN
        INSERT INTO queue_turn AS t VALUES (end_turn.parent, end_turn.last_served)
        ON CONFLICT ON CONSTRAINT queue_turn_pkey DO UPDATE SET last_served = excluded.last_served;
    END IF;
END
$$;

-- No message is hidden for two minutes. One that seems to be was stamped by a clock that has since been set back.
CREATE OR REPLACE FUNCTION is_visible(vt timestamptz) RETURNS boolean
LANGUAGE sql STABLE
AS $$ SELECT vt <= statement_timestamp() OR vt > statement_timestamp() + interval '2 minutes' $$;

-- For a message whose work an open transaction holds. The longer that lasts, the rarer the looks.
CREATE OR REPLACE FUNCTION next_look_at(enqueued_at timestamptz) RETURNS timestamptz
LANGUAGE sql
AS $$ SELECT clock_timestamp() + least(greatest((now() - enqueued_at) / 10, '1 second'), '30 seconds') $$;

-- pgmq has no call that looks without writing.
CREATE OR REPLACE FUNCTION has_messages(queue_group text) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp SET enable_seqscan = off SET enable_sort = off AS $$
#variable_conflict use_variable
BEGIN
    PERFORM FROM queued_message m
    WHERE m.queue_group >= queue_group AND m.queue_group < after_group(queue_group) AND m.is_visible
    ORDER BY m.queue_group LIMIT 1;
    RETURN FOUND;
END
$$;
