-- Folding and state, then rate limits, then filters. They are one step, taken one event at a time,
-- because only an event that passes them all may use up a key, a state or a place under a limit.
CREATE OR REPLACE FUNCTION event_gate_40_in_turn(event_ids bigint[], at timestamptz) RETURNS SETOF decision
LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
DECLARE
    e record;
    stopped decision;
    louder bigint[];
    overdue bigint[];
    budget rate_budget;
    used_up integer[];
    -- The apps that have filters, and how long each one's filters have taken.
    apps text[];
    app_slot integer;
    filter_time interval[];
    asked_at timestamptz;
    -- Set while an event of the app waits for an answer, which the later events of its line must not overtake.
    has_questions boolean[];
    held_lines bytea[] := ARRAY[]::bytea[];
    line bytea;
    is_change boolean;
    known_since timestamptz;
    original_id bigint;
    -- What earlier events of this batch did, by slot.
    states text[];
    states_since timestamptz[];
    changed_by bigint[];
    is_held boolean[];
    originals bigint[];
    ranks smallint[];
BEGIN
    louder := louder_switches(event_ids);  -- like a rise in urgency, such an event is no repeat
    overdue := ARRAY(SELECT x.id FROM tidings.event x WHERE x.id = ANY (event_ids) AND is_overdue(x, at));
    budget := rate_budget_for(event_ids, at);
    SELECT array_agg(a.app), array_agg(a.has_questions), array_agg(interval '0')
    INTO apps, has_questions, filter_time FROM filtering_apps(event_ids) a;

    FOR e IN SELECT * FROM events_in_turn(event_ids, at) LOOP
        IF apps IS NOT NULL THEN
            app_slot := array_position(apps, split_part(e.kind, ' ', 1));
            IF filter_time[app_slot] > function_time_a_batch() / cardinality(apps) THEN
                RETURN NEXT new_decision(e.id, 'pending', NULL);
                CONTINUE;
            END IF;
            line := CASE WHEN has_questions[app_slot] THEN line_of_event(e.id) END;
            IF line IS NOT NULL AND (line = ANY (held_lines) OR follows_question(e.id, line, event_ids)) THEN
                held_lines := array_remove(held_lines, line) || line;
                RETURN NEXT hold_event(e.id, 'filter_slow', 'an earlier event of its key waits for its filters',
                                       asked_again_at('filter_slow', at), e.expires_at, at);
                CONTINUE;
            END IF;
        END IF;

        is_change := e.state IS NOT NULL AND e.state IS DISTINCT FROM coalesce(states[e.state_slot], e.known_state);
        IF e.state_since IS NOT NULL THEN
            known_since := CASE WHEN states[e.state_slot] IS NULL THEN e.known_since
                                ELSE states_since[e.state_slot] END;
            -- Before the mute, since even a recovery that is held ends an escalation.
            IF is_change AND is_late_recovery(e.state, e.state_since, known_since, at) THEN
                RETURN NEXT new_decision(e.id, 'discarded', 'late_recovery');
                CONTINUE;
            END IF;
            is_change := is_change OR starts_new_outage(e.state, e.state_since, known_since, at);
        END IF;
        original_id := CASE
            WHEN is_change OR e.id = ANY (louder) THEN NULL
            WHEN coalesce(originals[e.key_slot], 0) < changed_by[e.state_slot] THEN NULL  -- it told of an earlier state
            -- Nor are overdue events folded together, since their summary would be sent.
            WHEN originals[e.key_slot] = ANY (overdue) AND (e.state IS NULL OR e.id <> ALL (overdue)) THEN NULL
            WHEN e.rank <= coalesce(ranks[e.key_slot], e.original_rank)
                THEN coalesce(originals[e.key_slot], e.original_id) END;
        stopped := CASE WHEN (e.muted).id IS NOT NULL THEN e.muted ELSE repeat_decision(
            e.id, e.state, original_id, is_change AND e.is_overtaken,
            (e.follows_held OR is_held[e.state_slot]) AND e.rank < urgency_rank('critical'), e.expires_at, at) END;
        -- A hold would give an overdue event its 72 hours anew.
        IF stopped.id IS NULL AND e.limits <> '{}' AND (e.expires_at IS NOT NULL OR e.id <> ALL (overdue)) THEN
            used_up := spent_limits(budget, e.limits, e.key_space, e.class);
            IF used_up <> '{}'
               OR (e.has_backlog OR e.kind = ANY (budget.held_types)) AND e.reason IS DISTINCT FROM 'rate_limited' THEN
                stopped := over_limit(e.id, e.class, e.expires_at, used_up, at);
            END IF;
        END IF;
        IF stopped.id IS NULL AND e.has_filters THEN
            asked_at := clock_timestamp();
            stopped := filters_decision(e.id, e.rank = urgency_rank('critical'), e.expires_at, at);
            filter_time[app_slot] := filter_time[app_slot] + (clock_timestamp() - asked_at);
        END IF;

        IF stopped.id IS NULL THEN
            IF e.state IS NOT NULL THEN
                states[e.state_slot] := e.state;
                states_since[e.state_slot] := e.state_since;
            END IF;
            IF is_change THEN
                changed_by[e.state_slot] := e.id;
            END IF;
            IF e.key_slot IS NOT NULL THEN
                originals[e.key_slot] := e.id;
                ranks[e.key_slot] := e.rank;
            END IF;
            budget := CASE WHEN e.limits = '{}' OR e.id = ANY (overdue) THEN budget
                           ELSE budget_after(budget, e.limits, e.key_space, e.class) END;
            CONTINUE;
        ELSIF stopped.reason = 'rate_limited' AND stopped.status = 'waiting' THEN
            budget.held_types := array_remove(budget.held_types, e.kind) || e.kind;
            IF e.state IS NOT NULL THEN
                is_held[e.state_slot] := true;
            END IF;
        ELSIF is_slow_decision(stopped) THEN
            has_questions[app_slot] := true;
            held_lines := array_remove(held_lines || coalesce(line, line_of_event(e.id)), NULL);
        ELSIF is_change AND NOT e.is_overtaken AND is_lost(stopped) THEN
            changed_by[e.state_slot] := e.id;
        END IF;
        RETURN NEXT stopped;
    END LOOP;
END
$$;

CREATE OR REPLACE FUNCTION filtering_apps(event_ids bigint[]) RETURNS TABLE (app text, has_questions boolean)
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF EXISTS (SELECT FROM event_filter) THEN
        RETURN QUERY
        SELECT a.app,
               is_in_workers_stage() AND EXISTS (SELECT FROM question q WHERE q.line IS NOT NULL AND q.app = a.app)
        FROM (SELECT DISTINCT e.app FROM tidings.event e WHERE e.id = ANY (event_ids)) a
        WHERE EXISTS (SELECT FROM event_filter f WHERE f.app = a.app);
    END IF;
END
$$;
