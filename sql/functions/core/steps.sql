-- A stage runs the private functions named <stage>_<number>_<what>, in the order of their names,
-- as PostgreSQL runs triggers.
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

-- Puts ids through the steps of a stage. Each step sees only what the earlier ones let pass.
CREATE OR REPLACE FUNCTION run_checks(stage text, ids bigint[], at timestamptz, OUT passed bigint[], OUT stopped ruling[])
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    step text;
    rulings ruling[];
BEGIN
    passed := ids;
    stopped := '{}';
    FOREACH step IN ARRAY steps(stage) LOOP
        EXIT WHEN passed = '{}';
        EXECUTE format('SELECT array_agg(r) FROM %I($1, $2) r', step) INTO rulings USING passed, at;
        CONTINUE WHEN rulings IS NULL;
        stopped := stopped || rulings;
        passed := ARRAY(SELECT unnest(passed) EXCEPT SELECT r.id FROM unnest(rulings) r ORDER BY 1);
    END LOOP;
END
$$;
