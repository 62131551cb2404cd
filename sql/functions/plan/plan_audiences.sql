CREATE OR REPLACE FUNCTION amend(candidates candidate[], rulings candidate_ruling[]) RETURNS candidate[]
LANGUAGE plpgsql IMMUTABLE SET search_path = tidings_private, pg_temp AS $$
BEGIN
    -- A full join is always hashed or merged, however few rows the planner expects.
    RETURN ARRAY(
        SELECT (c.id, c.event_id, c.app, c.category, c.recipient, c.recipient_id, c.contact_id, c.channel, c.address,
                coalesce(r.relation, c.relation), coalesce(r.mode, c.mode), coalesce(r.status, c.status),
                CASE WHEN r.status IS NULL THEN c.reason ELSE r.reason END,
                coalesce(r.detail, c.detail), coalesce(r.due_at, c.due_at), c.step, c.joins)::candidate
        FROM unnest(candidates) c FULL JOIN unnest(rulings) r ON r.id = c.id
        WHERE r.status IS DISTINCT FROM 'dropped'
        ORDER BY c.id);
END
$$;

-- Who would get what. Changes nothing.
CREATE OR REPLACE FUNCTION decide(audiences audience[], at timestamptz) RETURNS candidate[]
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
DECLARE
    event_ids bigint[] := ARRAY(SELECT a.event_id FROM unnest(audiences) a);
    further record;
    candidates candidate[];
    step text;
    rulings candidate_ruling[];
BEGIN
    SELECT * INTO further FROM further_recipients(audiences);
    candidates := candidates_for(audiences || further.added, at);
    FOREACH step IN ARRAY steps('recipient_gate') LOOP
        EXECUTE format('SELECT array_agg(r) FROM %I($1, $2, $3) r', step) INTO rulings USING event_ids, candidates, at;
        IF rulings IS NOT NULL THEN
            candidates := amend(candidates, rulings);
        END IF;
    END LOOP;
    -- Not a gate, since one contact may be written to at several steps.
    RETURN in_chains(candidates, further.joins);
END
$$;

CREATE OR REPLACE FUNCTION plan_audiences(audiences audience[], at timestamptz) RETURNS void
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    event_ids bigint[] := ARRAY(SELECT a.event_id FROM unnest(audiences) a);
    candidates candidate[] := decide(audiences, at);
    step text;
BEGIN
    FOREACH step IN ARRAY steps('recipient_record') LOOP
        EXECUTE format('SELECT %I($1, $2, $3)', step) USING event_ids, candidates, at;
    END LOOP;
END
$$;
