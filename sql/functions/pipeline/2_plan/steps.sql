-- The order of planning. `needs` is what features_of says of the events.

CREATE OR REPLACE FUNCTION run_event_gate_steps(ids bigint[], at timestamptz, needs features) RETURNS gate_result
LANGUAGE plpgsql STABLE AS $$
DECLARE
    so_far gate_result := (ids, '{}'::decision[]);
BEGIN
    IF needs.idempotency THEN
        so_far := without_stopped(so_far, ARRAY(SELECT event_gate_10_idempotency(so_far.passed, at)));
    END IF;
    IF needs.deletions THEN
        so_far := without_stopped(so_far, ARRAY(SELECT event_gate_12_type_exists(so_far.passed, at)));
    END IF;
    IF needs.sequences THEN
        so_far := without_stopped(so_far, ARRAY(SELECT event_gate_14_sequence(so_far.passed, at)));
    END IF;
    IF needs.send_times THEN
        so_far := without_stopped(so_far, ARRAY(SELECT event_gate_15_schedule(so_far.passed, at)));
    END IF;
    IF needs.sequences THEN
        so_far := without_stopped(so_far, ARRAY(SELECT event_gate_16_step_pace(so_far.passed, at)));
    END IF;
    IF needs.feeds THEN
        so_far := without_stopped(so_far, ARRAY(SELECT event_gate_17_feed_is_on(so_far.passed, at)));
    END IF;
    IF needs.mutes THEN
        so_far := without_stopped(so_far, ARRAY(SELECT event_gate_20_mute(so_far.passed, at)));
    END IF;
    IF needs.rules_in_turn THEN
        so_far := without_stopped(so_far, ARRAY(SELECT event_gate_40_in_turn(so_far.passed, at)));
    END IF;
    RETURN so_far;
END
$$;

CREATE OR REPLACE FUNCTION run_event_record_steps(passed bigint[], stopped decision[], at timestamptz, needs features)
RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF needs.idempotency THEN
        PERFORM event_record_10_idempotency(passed, stopped, at);
    END IF;
    IF needs.sequences THEN
        PERFORM event_record_16_step_pace(passed, stopped, at);
    END IF;
    IF needs.states THEN
        PERFORM event_record_35_end_chains(passed, stopped, at);
        PERFORM event_record_40_states(passed, stopped, at);
        PERFORM event_record_40_states_lost(passed, stopped, at);
    END IF;
    IF needs.rules_in_turn THEN
        PERFORM event_record_41_folds(passed, stopped, at);
        PERFORM event_record_45_questions(passed, stopped, at);
        PERFORM event_record_60_rate_usage(passed, stopped, at);
    END IF;
    IF needs.feeds THEN
        PERFORM event_record_80_publish(passed, stopped, at);
    END IF;
    IF needs.streaks THEN
        PERFORM event_record_90_streaks(passed, stopped, at);
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION run_recipient_gate_steps(
    event_ids bigint[], candidates candidate[], at timestamptz, needs features
) RETURNS candidate[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF needs.relations THEN
        candidates := with_decisions(candidates, ARRAY(SELECT recipient_gate_10_relation(event_ids, candidates, at)));
    END IF;
    IF needs.campaigns THEN
        candidates := with_decisions(candidates,
                                     ARRAY(SELECT recipient_gate_39_left_campaigns(event_ids, candidates, at)));
    END IF;
    IF needs.preferences THEN
        candidates := with_decisions(candidates, ARRAY(SELECT recipient_gate_40_consent(event_ids, candidates, at)));
    END IF;
    IF needs.strong_contacts THEN
        candidates := with_decisions(candidates,
                                     ARRAY(SELECT recipient_gate_42_strong_contact(event_ids, candidates, at)));
    END IF;
    IF needs.throttles THEN
        candidates := with_decisions(candidates, ARRAY(SELECT recipient_gate_45_throttle(event_ids, candidates, at)));
    END IF;
    IF needs.campaigns THEN
        candidates := with_decisions(candidates,
                                     ARRAY(SELECT recipient_gate_47_campaign_cap(event_ids, candidates, at)));
    END IF;
    IF needs.digests THEN
        candidates := with_decisions(candidates, ARRAY(SELECT recipient_gate_50_digest(event_ids, candidates, at)));
    END IF;
    IF needs.quiet_hours THEN
        candidates := with_decisions(candidates,
                                     ARRAY(SELECT recipient_gate_60_quiet_hours(event_ids, candidates, at)));
    END IF;
    IF needs.unread_waits THEN
        candidates := with_decisions(candidates, ARRAY(SELECT recipient_gate_65_if_unread(event_ids, candidates, at)));
    END IF;
    IF cardinality(candidates) > 1 THEN
        candidates := with_decisions(candidates, ARRAY(SELECT recipient_gate_80_fixed_mode(event_ids, candidates, at)));
    END IF;
    IF needs.campaigns THEN
        candidates := with_decisions(candidates,
                                     ARRAY(SELECT recipient_gate_90_same_mailbox(event_ids, candidates, at)));
    END IF;
    RETURN candidates;
END
$$;

CREATE OR REPLACE FUNCTION run_recipient_record_steps(
    event_ids bigint[], candidates candidate[], at timestamptz, needs features
) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM recipient_record_45_chains(event_ids, candidates, at);
    IF needs.throttles THEN
        PERFORM recipient_record_45_throttle(event_ids, candidates, at);
    END IF;
    PERFORM recipient_record_50_notifications(event_ids, candidates, at);
    IF needs.states THEN
        PERFORM recipient_record_55_end_chains(event_ids, candidates, at);
    END IF;
    IF needs.secrets THEN
        PERFORM recipient_record_60_supersede_secrets(event_ids, candidates, at);
    END IF;
END
$$;
