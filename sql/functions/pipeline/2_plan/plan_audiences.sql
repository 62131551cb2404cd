CREATE OR REPLACE FUNCTION with_decisions(candidates candidate[], decisions candidate_decision[]) RETURNS candidate[]
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF cardinality(decisions) = 0 THEN
        RETURN candidates;
    END IF;
    -- A full join is always hashed or merged, however few rows the planner expects.
    RETURN ARRAY(
        SELECT (c.id, c.event_id, c.app, c.category, c.recipient, c.recipient_id, c.contact_id, c.channel, c.address,
                coalesce(r.relation, c.relation), coalesce(r.mode, c.mode), coalesce(r.status, c.status),
                CASE WHEN r.status IS NULL THEN c.reason ELSE r.reason END,
                coalesce(r.detail, c.detail), coalesce(r.due_at, c.due_at), c.step, c.joins)::candidate
        FROM unnest(candidates) c FULL JOIN unnest(decisions) r ON r.id = c.id
        WHERE r.status IS DISTINCT FROM 'dropped'
        ORDER BY c.id);
END
$$;

-- Who would get what. Changes nothing.
CREATE OR REPLACE FUNCTION decide(audiences audience[], at timestamptz, needs features) RETURNS candidate[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    event_ids bigint[] := ARRAY(SELECT a.event_id FROM unnest(audiences) a);
    further record := further_recipients(audiences);
BEGIN
    -- Chains are not a gate, since one contact may be written to at several steps.
    RETURN in_chains(run_recipient_gate_steps(event_ids, candidates_for(audiences || further.added, at), at, needs),
                     further.joins);
END
$$;

CREATE OR REPLACE FUNCTION plan_audiences(audiences audience[], at timestamptz, needs features) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF needs.sequences THEN
        audiences := plan_sequences(audiences, at);
        IF audiences = '{}' THEN
            RETURN;
        END IF;
    END IF;
    PERFORM run_recipient_record_steps(ARRAY(SELECT a.event_id FROM unnest(audiences) a),
                                       decide(audiences, at, needs), at, needs);
END
$$;
