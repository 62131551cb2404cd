SELECT vacuum_eagerly(format('pgmq.%I', 'q_' || m.queue_name)::regclass)
FROM pgmq.meta m WHERE starts_with(m.queue_name, 'tidings_');

SELECT vacuum_eagerly(churning) FROM unnest('{
    lease, fanout, event_secret, recurrence, provider_use, provider_call, breaker, waiting_line, line_place, receipt,
    last_secret, rate_usage, open_fold, repeat_key, state_message, chain_nudge, streak_event, campaign_run, watch_state,
    total_change, total, queue_peak, parked_report, worker, sweep, expiring_event,
    expiring_attempts}'::regclass[]) churning;
