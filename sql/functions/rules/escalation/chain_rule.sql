CREATE OR REPLACE FUNCTION last_resort_step() RETURNS integer
LANGUAGE sql IMMUTABLE
AS $$ SELECT 99 $$;

CREATE OR REPLACE FUNCTION usual_recovery_states() RETURNS text[]
LANGUAGE sql IMMUTABLE
AS $$ SELECT '{ok,up,recovered,resolved,success,healthy}'::text[] $$;

CREATE OR REPLACE FUNCTION is_recovery(state text, recovery_states text[]) RETURNS boolean
LANGUAGE sql IMMUTABLE
AS $$ SELECT coalesce(lower($1) = ANY ($2), false) $$;

-- One step for each intensity. Of "all channels", only those that interrupt are steps.
CREATE OR REPLACE FUNCTION climb_through(channels text[], wait interval) RETURNS chain_step[]
LANGUAGE sql STABLE AS $$
    SELECT ARRAY(
        SELECT (array_agg(c.name ORDER BY c.name), $2, '{}')::tidings_private.chain_step FROM tidings_private.channel c
        WHERE c.needs_contact AND coalesce(c.name = ANY ($1), c.in_all_channels AND c.intensity >= 3)
        GROUP BY c.intensity ORDER BY c.intensity)
$$;

-- The chain of an event type that uses these channels. Always one row.
CREATE OR REPLACE FUNCTION chain_rule(app text, category text, type text, channels text[])
RETURNS TABLE (steps chain_step[], wait interval, recovery_states text[])
LANGUAGE sql STABLE ROWS 1 AS $$
    SELECT (coalesce(p.steps, tidings_private.climb_through($4, usual.wait)))[:coalesce(p.max_steps, 10)], usual.wait,
           coalesce(p.recovery_states, tidings_private.usual_recovery_states())
    FROM (SELECT) one
    LEFT JOIN (SELECT * FROM tidings_private.escalation_policy x WHERE x.app = $1 AND (x.type = $3 OR x.category = $2)
               ORDER BY x.type NULLS LAST LIMIT 1) p ON true
    CROSS JOIN LATERAL (SELECT coalesce(p.wait, interval '15 minutes') AS wait) usual
$$;

CREATE OR REPLACE FUNCTION event_chain_rule(
    event_id bigint, OUT steps chain_step[], OUT waits interval[], OUT recovery_states text[], OUT is_recovery boolean
) LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
BEGIN
    SELECT c.steps, coalesce((SELECT array_agg(s.wait) FROM unnest(c.steps) s), ARRAY[c.wait]), c.recovery_states,
           is_recovery((SELECT e.state FROM tidings.event e WHERE e.id = $1), c.recovery_states)
    INTO steps, waits, recovery_states, is_recovery
    FROM event_rule r, chain_rule(r.app, r.category, r.type, r.channels) c WHERE r.event_id = $1;
END
$$;
