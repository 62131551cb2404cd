-- The order of the last look before sending.
CREATE OR REPLACE FUNCTION run_send_check_steps(ids bigint[], at timestamptz) RETURNS gate_result
LANGUAGE plpgsql AS $$
DECLARE
    so_far gate_result := (ids, '{}'::decision[]);
    uses record;
BEGIN
    SELECT EXISTS (SELECT FROM sequence_version) AS sequences, EXISTS (SELECT FROM chain) AS chains,
           EXISTS (SELECT FROM attached_table) AS tables, EXISTS (SELECT FROM callback) AS callbacks,
           EXISTS (SELECT FROM all_quiet_hours()) AS quiet_hours, EXISTS (SELECT FROM unread_wait) AS unread_waits,
           EXISTS (SELECT FROM campaign) AS campaigns, EXISTS (SELECT FROM state_message) AS states,
           EXISTS (SELECT FROM checked_types()) AS last_checks, EXISTS (SELECT FROM digest_item) AS digests,
           EXISTS (SELECT FROM event_secret) AS secrets, EXISTS (SELECT FROM campaign_opt_out) AS campaign_opt_outs,
           EXISTS (SELECT FROM allow_list) OR EXISTS (SELECT FROM suppression) AS address_bars,
           EXISTS (SELECT FROM any_mutes(at)) AS mutes
    INTO uses;
    so_far := without_stopped(so_far, ARRAY(SELECT send_check_10_still_wanted(so_far.passed, at)));
    IF uses.campaign_opt_outs THEN
        so_far := without_stopped(so_far, ARRAY(SELECT send_check_12_campaign_opt_out(so_far.passed, at)));
    END IF;
    IF uses.sequences THEN
        so_far := without_stopped(so_far, ARRAY(SELECT send_check_13_sequence(so_far.passed, at)));
    END IF;
    IF uses.chains THEN
        so_far := without_stopped(so_far, ARRAY(SELECT send_check_15_chain(so_far.passed, at)));
    END IF;
    IF uses.tables THEN
        so_far := without_stopped(so_far, ARRAY(SELECT send_check_18_table_change(so_far.passed, at)));
    END IF;
    so_far := without_stopped(so_far, ARRAY(SELECT send_check_20_contact(so_far.passed, at)));
    IF uses.callbacks THEN
        so_far := without_stopped(so_far, ARRAY(SELECT send_check_25_callback(so_far.passed, at)));
    END IF;
    IF uses.address_bars THEN
        so_far := without_stopped(so_far, ARRAY(SELECT send_check_30_address(so_far.passed, at)));
    END IF;
    IF uses.mutes THEN
        so_far := without_stopped(so_far, ARRAY(SELECT send_check_40_mute(so_far.passed, at)));
    END IF;
    IF uses.quiet_hours THEN
        so_far := without_stopped(so_far, ARRAY(SELECT send_check_42_quiet_hours(so_far.passed, at)));
    END IF;
    IF uses.unread_waits THEN
        so_far := without_stopped(so_far, ARRAY(SELECT send_check_44_if_unread(so_far.passed, at)));
    END IF;
    IF uses.campaigns THEN
        so_far := without_stopped(so_far, ARRAY(SELECT send_check_45_campaign(so_far.passed, at)));
        so_far := without_stopped(so_far, ARRAY(SELECT send_check_46_campaign_cap(so_far.passed, at)));
    END IF;
    IF uses.states THEN
        so_far := without_stopped(so_far, ARRAY(SELECT send_check_50_state_order(so_far.passed, at)));
    END IF;
    IF uses.last_checks THEN
        so_far := without_stopped(so_far, ARRAY(SELECT send_check_60_last_check(so_far.passed, at)));
    END IF;
    IF uses.digests THEN
        so_far := without_stopped(so_far, ARRAY(SELECT send_check_65_digest_items(so_far.passed, at)));
    END IF;
    IF uses.secrets THEN
        so_far := without_stopped(so_far, ARRAY(SELECT send_check_70_resend_interval(so_far.passed, at)));
    END IF;
    IF uses.last_checks THEN
        PERFORM record_check_questions(ids, so_far.stopped, at);
    END IF;
    RETURN so_far;
END
$$;
