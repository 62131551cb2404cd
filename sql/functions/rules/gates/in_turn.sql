-- What is on record about each event's keys. Events with one key share a slot, a small number.
CREATE OR REPLACE FUNCTION events_in_turn(event_ids bigint[], at timestamptz)
RETURNS TABLE (id bigint, kind text, class text, state text, reason text, expires_at timestamptz, rank smallint,
               limits integer[], has_backlog boolean, has_filters boolean, key_slot integer, state_slot integer,
               known_state text, told_by bigint, told_rank smallint, is_overtaken boolean, follows_held boolean,
               muted decision)
LANGUAGE sql STABLE AS $$
    SELECT e.id, e.app || ' ' || e.type, e.class, e.state, e.reason, e.expires_at, e.rank, e.limits, e.has_backlog,
           e.has_filters,
           CASE WHEN e.key IS NOT NULL THEN dense_rank() OVER (ORDER BY e.key)::integer END,
           CASE WHEN e.state IS NOT NULL THEN dense_rank() OVER (ORDER BY e.state_key)::integer END,
           known.state, told.event_id, told.rank,
           -- It was held or set aside, and a later event of its key went ahead.
           e.id < known.latest_event_id AND e.reason IS DISTINCT FROM 'scheduled'
               AND (e.reason IS NOT NULL OR e.created_at < events_in_turn.at - interval '1 minute'),
           e.state IS NOT NULL AND EXISTS (
               SELECT FROM tidings.event held
               WHERE held.dedup_key = e.dedup_key AND held.app = e.app AND held.id < e.id
                 AND held.reason = 'rate_limited' AND held.status = 'waiting' AND held.state IS NOT NULL OFFSET 0),
           CASE WHEN e.state IS NOT NULL
                THEN (SELECT m
                      FROM tidings_private.mute_decision(e.id, e.app, e.type, e.expires_at, events_in_turn.at) m) END
    FROM tidings_private.keyed_events(events_in_turn.event_ids) e
    LEFT JOIN LATERAL (SELECT * FROM tidings_private.key_state s WHERE s.key = e.state_key OFFSET 0) known ON true
    LEFT JOIN LATERAL (
        SELECT k.event_id, k.rank FROM tidings_private.repeat_key k
        WHERE k.key = e.key AND (k.until IS NULL OR k.until > events_in_turn.at)
          AND NOT tidings_private.never_arrived(k.event_id)
        OFFSET 0) told ON true
    ORDER BY e.id
$$;

-- Folding and state, then rate limits, then filters. They are one step, taken one event at a time,
-- because only an event that passes them all may use up a key, a state or room under a limit.
CREATE OR REPLACE FUNCTION event_gate_40_in_turn(event_ids bigint[], at timestamptz) RETURNS SETOF decision
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp SET enable_seqscan = off AS $$
DECLARE
    e record;
    verdict decision;
    louder bigint[];
    -- What earlier events of this batch did, by slot.
    states text[];
    changed_by bigint[];
    is_held boolean[];
    tellers bigint[];
    ranks smallint[];
    backlogged text[] := ARRAY[]::text[];
    allowances integer[];
    rooms bigint[];
    limit_id integer;
    used_up integer[];
    place integer;
    teller bigint;
    is_change boolean;
    asked_at timestamptz;
    time_left interval := filter_time_a_turn();
BEGIN
    IF NOT (EXISTS (SELECT FROM folding) OR EXISTS (SELECT FROM rate_limit) OR EXISTS (SELECT FROM event_filter)
            OR has_states(event_ids)) THEN
        RETURN;
    END IF;
    louder := louder_switches(event_ids);  -- like a rise in urgency, such an event is no repeat
    SELECT array_agg(allowance_of(l.id, class)), array_agg(remaining_under(l, class, at)) INTO allowances, rooms
    FROM rate_limit l, unnest('{transactional,operational}'::text[]) class;

    FOR e IN SELECT * FROM events_in_turn(event_ids, at) LOOP
        IF e.has_filters AND time_left >= '0' THEN
            time_left := CASE WHEN must_await_next_turn(e.id, event_ids) THEN '-1 second' ELSE time_left END;
        END IF;
        IF time_left < '0' THEN
            RETURN NEXT (e.id, 'pending', NULL, NULL, NULL)::decision;
            CONTINUE;
        END IF;
        is_change := e.state IS NOT NULL AND e.state IS DISTINCT FROM coalesce(states[e.state_slot], e.known_state);
        teller := CASE
            WHEN is_change OR e.id = ANY (louder) THEN NULL
            WHEN coalesce(tellers[e.key_slot], 0) < changed_by[e.state_slot] THEN NULL  -- told of an earlier state
            WHEN e.rank <= coalesce(ranks[e.key_slot], e.told_rank) THEN coalesce(tellers[e.key_slot], e.told_by) END;
        verdict := CASE
            WHEN (e.muted).id IS NOT NULL THEN e.muted
            WHEN is_change AND e.is_overtaken
                THEN (e.id, 'discarded', 'superseded', 'a later state went ahead', NULL)::decision
            WHEN (e.follows_held OR is_held[e.state_slot]) AND e.rank < urgency_rank('critical')
                THEN hold_event(e.id, 'rate_limited', 'an earlier state of its key is held', NULL, e.expires_at, at)
            WHEN teller IS NOT NULL AND e.state IS NULL
                THEN (e.id, 'discarded', 'folded', repeat_of(teller), NULL)::decision
            WHEN teller IS NOT NULL THEN (e.id, 'discarded', 'state_unchanged', repeat_of(teller), NULL)::decision
        END;
        IF verdict.id IS NULL AND e.limits <> '{}' THEN
            used_up := '{}';
            FOREACH limit_id IN ARRAY e.limits LOOP
                IF rooms[array_position(allowances, allowance_of(limit_id, e.class))] <= 0 THEN
                    used_up := used_up || limit_id;
                END IF;
            END LOOP;
            IF used_up <> '{}' OR (e.has_backlog OR e.kind = ANY (backlogged))
                AND e.reason IS DISTINCT FROM 'rate_limited' THEN
                verdict := over_limit(e.id, e.class, e.expires_at, used_up, at);
            END IF;
        END IF;
        IF verdict.id IS NULL AND e.has_filters THEN
            asked_at := clock_timestamp();
            verdict := ask_filters(e.id, e.rank = urgency_rank('critical'), at);
            time_left := time_left - (clock_timestamp() - asked_at);
        END IF;

        IF verdict.id IS NOT NULL THEN
            IF verdict.reason = 'rate_limited' AND verdict.status = 'waiting' THEN
                backlogged := array_remove(backlogged, e.kind) || e.kind;
                IF e.state IS NOT NULL THEN
                    is_held[e.state_slot] := true;
                END IF;
            END IF;
            IF is_change AND is_lost(verdict) AND NOT e.is_overtaken THEN
                changed_by[e.state_slot] := e.id;
            END IF;
            RETURN NEXT verdict;
            CONTINUE;
        END IF;
        IF is_change THEN
            states[e.state_slot] := e.state;
            changed_by[e.state_slot] := e.id;
        END IF;
        IF e.key_slot IS NOT NULL THEN
            tellers[e.key_slot] := e.id;
            ranks[e.key_slot] := e.rank;
        END IF;
        FOREACH limit_id IN ARRAY e.limits LOOP
            place := array_position(allowances, allowance_of(limit_id, 'operational'));
            rooms[place] := rooms[place] - 1;
            CONTINUE WHEN e.class <> 'transactional';
            place := array_position(allowances, allowance_of(limit_id, e.class));
            rooms[place] := rooms[place] - 1;
        END LOOP;
    END LOOP;
END
$$;
