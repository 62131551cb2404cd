-- Each limit keeps two counts. Transactional events are judged by their own, so that other traffic cannot
-- use up what they need. The rest are judged by the count of all.
CREATE OR REPLACE FUNCTION rate_budget_at(at timestamptz) RETURNS rate_budget
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
BEGIN
    RETURN (SELECT (array_agg(l.id), array_agg(remaining_under(l, 'operational', at)),
                    array_agg(remaining_under(l, 'transactional', at)), '{}')::rate_budget
            FROM rate_limit l);
END
$$;

-- Those of an event's limits that allow no more. This and the next run for each event, so they have no SET clause.
CREATE OR REPLACE FUNCTION spent_limits(budget rate_budget, limit_ids integer[], class text) RETURNS integer[]
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    remaining bigint[] := CASE class WHEN 'transactional' THEN budget.transactional_remaining ELSE budget.remaining END;
    spent integer[] := '{}'::integer[];
    limit_id integer;
BEGIN
    FOREACH limit_id IN ARRAY limit_ids LOOP
        IF remaining[array_position(budget.limit_ids, limit_id)] <= 0 THEN
            spent := spent || limit_id;
        END IF;
    END LOOP;
    RETURN spent;
END
$$;

-- The budget once an event has passed these limits.
CREATE OR REPLACE FUNCTION budget_after(budget rate_budget, limit_ids integer[], class text) RETURNS rate_budget
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    limit_id integer;
    place integer;
BEGIN
    FOREACH limit_id IN ARRAY limit_ids LOOP
        place := array_position(budget.limit_ids, limit_id);
        budget.remaining[place] := budget.remaining[place] - 1;
        IF class = 'transactional' THEN
            budget.transactional_remaining[place] := budget.transactional_remaining[place] - 1;
        END IF;
    END LOOP;
    RETURN budget;
END
$$;
