-- A stage runs the private functions named <stage>_<number>_<what>, in the order of their names,
-- as PostgreSQL runs triggers. The stages that every message passes list theirs in a steps.sql
-- instead, since a call by name is planned anew each time.
CREATE OR REPLACE FUNCTION steps(stage text) RETURNS text[]
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
BEGIN
    RETURN ARRAY(
        SELECT p.proname::text FROM pg_proc p
        WHERE p.proname >= (stage || '_0')::name AND p.proname < (stage || '_:')::name  -- ":" follows "9"
          AND p.pronamespace = 'tidings_private'::regnamespace
        ORDER BY p.proname);
END
$$;

-- Each step sees only what the earlier ones let pass. No SET clause, since it runs after every step.
CREATE OR REPLACE FUNCTION without_stopped(so_far gate_result, decisions decision[]) RETURNS gate_result
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF cardinality(decisions) > 0 THEN
        so_far.stopped := so_far.stopped || decisions;
        so_far.passed := ARRAY(SELECT unnest(so_far.passed) EXCEPT SELECT r.id FROM unnest(decisions) r ORDER BY 1);
    END IF;
    RETURN so_far;
END
$$;
