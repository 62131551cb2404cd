-- What a gate or a check says of an event or a notification that it holds or ends.
CREATE OR REPLACE FUNCTION new_decision(
    id bigint, status text, reason text, detail text DEFAULT NULL, due_at timestamptz DEFAULT NULL,
    repeat_of bigint DEFAULT NULL
) RETURNS decision
LANGUAGE sql IMMUTABLE
AS $$ SELECT (id, status, reason, detail, due_at, repeat_of)::tidings_private.decision $$;

-- A reason's row, which says how each rule treats it.
CREATE OR REPLACE FUNCTION reason_named(name text) RETURNS reason
LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    RETURN (SELECT r FROM tidings_private.reason r WHERE r.name = reason_named.name);
END
$$;
