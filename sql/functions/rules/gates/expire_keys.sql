CREATE OR REPLACE FUNCTION tick_60_expire_gate_records(at timestamptz) RETURNS boolean
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    most constant integer := 5000;
    throttled tid[];
    folded tid[];
BEGIN
    IF NOT is_due('expire gate records', '1 minute', at) THEN
        RETURN false;
    END IF;
    throttled := ARRAY(SELECT k.ctid FROM throttle_key k WHERE k.until <= at ORDER BY k.until LIMIT most
                       FOR UPDATE SKIP LOCKED);
    folded := ARRAY(SELECT k.ctid FROM repeat_key k WHERE k.until <= at ORDER BY k.until LIMIT most
                    FOR UPDATE SKIP LOCKED);
    DELETE FROM throttle_key k WHERE k.ctid = ANY (throttled);
    DELETE FROM repeat_key k WHERE k.ctid = ANY (folded);
    IF most IN (cardinality(throttled), cardinality(folded)) THEN
        DELETE FROM recurrence r WHERE r.name = 'expire gate records';
        RETURN true;
    END IF;
    DELETE FROM rate_usage u WHERE NOT EXISTS (SELECT FROM rate_limit l WHERE l.id = u.limit_id AND u.at > at - l.per);
    RETURN false;
END
$$;

-- A state is remembered for as long as the last event that reported it is kept.
CREATE OR REPLACE FUNCTION forget_states() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
BEGIN
    WITH forgotten AS (
        DELETE FROM key_state s
        WHERE s.latest_event_id = ANY (ARRAY(SELECT e.id FROM old_rows e WHERE e.state IS NOT NULL))
        RETURNING s.key)
    DELETE FROM repeat_key k WHERE k.state_key = ANY (ARRAY(SELECT f.key FROM forgotten f));
    RETURN NULL;
END
$$;
