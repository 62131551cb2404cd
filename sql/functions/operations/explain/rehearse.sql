-- Takes an event through the gates, and through each wait whose end is known.
CREATE OR REPLACE FUNCTION rehearse_gates(e tidings.event, at timestamptz) RETURNS rehearsal
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    held decision;
    stopped decision;
BEGIN
    LOOP
        stopped := (run_event_gate_steps(ARRAY[e.id], at, features_of(ARRAY[e.id], at))).stopped[1];
        EXIT WHEN stopped.status IS DISTINCT FROM 'waiting' OR stopped.due_at IS NULL
               OR stopped.reason IN ('rate_limited', 'filter_blocked');
        held := stopped;
        at := stopped.due_at;
    END LOOP;
    IF stopped.status = 'waiting' AND stopped.reason = 'rate_limited' THEN
        held := stopped;
        at := least(capacity_expected_at(e, at), e.expires_at);
        stopped := CASE WHEN at = e.expires_at THEN hold_event(e.id, held.reason, held.detail, NULL, e.expires_at, at)
                        ELSE ask_filters(e.id, false, at) END;
    END IF;
    RETURN (at, held, stopped);
END
$$;

-- What planning would record for an event. Leaves off once it has given `most` rows.
CREATE OR REPLACE FUNCTION rehearse(event_id bigint, at timestamptz, most bigint) RETURNS SETOF tidings.outcome
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    e tidings.event;
    gated rehearsal;
    is_for_each_person boolean;
    checked decision;
    chunk target[];
    decided candidate[];
    given bigint := 0;
BEGIN
    SELECT * INTO e FROM tidings.event WHERE id = event_id;
    gated := rehearse_gates(e, at);
    IF e.recipients = '{}' THEN
        RETURN QUERY
        SELECT 1::bigint, 'feed:' || e.category, 'rss', NULL, coalesce(r.status, 'queued'), r.reason,
               (reason_named(r.reason)).meaning, r.detail, CASE WHEN r.id IS NULL THEN gated.at ELSE r.due_at END,
               NULL::integer, NULL
        FROM unnest(ARRAY[coalesce(gated.stopped, gated.held)]) r;
        RETURN;
    ELSIF (gated.stopped).id IS NOT NULL THEN
        RETURN QUERY
        SELECT row_number() OVER (ORDER BY t.recipient), shown_name(t.kind, t.recipient), NULL, NULL,
               r.status, r.reason, (reason_named(r.reason)).meaning, r.detail, r.due_at, NULL::integer, NULL
        FROM (SELECT DISTINCT n.* FROM unnest(e.recipients) name, target_named(e.app, name) n) t,
             unnest(ARRAY[gated.stopped]) r;
        RETURN;
    ELSIF EXISTS (SELECT FROM sequence_started_by(e)) THEN
        RETURN QUERY SELECT * FROM rehearse_runs(
            event_id, ARRAY(SELECT t FROM audience_of(e.app, e.category, e.recipients) t LIMIT most), gated.at, most);
        RETURN;
    END IF;

    is_for_each_person := is_checked_for_each_person(e.app, e.type);
    checked := CASE WHEN NOT is_for_each_person THEN ask_last_check(event_id, NULL, gated.at) END;
    FOR chunk IN
        SELECT array_agg((t.kind, t.recipient, t.recipient_id)::target ORDER BY t.ordinality)
        FROM audience_of(e.app, e.category, e.recipients) WITH ORDINALITY t
        GROUP BY (t.ordinality - 1) / chunk_size() ORDER BY (t.ordinality - 1) / chunk_size()
    LOOP
        decided := decide(ARRAY[(event_id, chunk)::audience], gated.at, features_of(ARRAY[event_id], gated.at));
        RETURN QUERY
        SELECT given + row_number() OVER (ORDER BY c.id),
               CASE WHEN c.relation = 'address' THEN masked_name(c.recipient) ELSE c.recipient END,
               c.channel, tidings.mask_address(c.channel, c.address), r.status, r.reason,
               (reason_named(r.reason)).meaning, r.detail,
               CASE WHEN r.reason IN ('digest', 'digest_time', 'if_unread')
                        THEN digest_expected_at(c.app, c.recipient_id, greatest(r.due_at, unread.ends_at), e.tenant)
                    WHEN r.status NOT IN ('discarded', 'failed') THEN r.due_at END,
               NULL::integer, NULL
        FROM unnest(decided) c LEFT JOIN unread_wait_ends(ARRAY[e.id], decided) unread ON unread.id = c.id,
        LATERAL (SELECT CASE WHEN is_for_each_person AND c.status = 'queued'
                             THEN ask_last_check(e.id, checked_person(true, c.recipient_id, c.recipient), gated.at)
                             ELSE checked END AS decision OFFSET 0) own,
        expected_decision(c, e.class, e.expires_at, gated.held, own.decision) r;
        given := given + cardinality(decided);
        EXIT WHEN given >= most;
    END LOOP;
END
$$;

-- A candidate's decision, with what can be foreseen of the checks before sending.
CREATE OR REPLACE FUNCTION expected_decision(c candidate, class text, expires_at timestamptz, held decision,
                                             checked decision)
RETURNS SETOF decision
LANGUAGE sql STABLE AS $$
    SELECT (expected.decision).* FROM (SELECT CASE
        WHEN c.status NOT IN ('queued', 'waiting', 'digested') THEN planned.decision
        WHEN c.due_at >= expires_at AND c.status <> 'digested'
            THEN tidings_private.new_decision(c.id, 'failed', 'expired', tidings_private.expiry_detail(c.reason, NULL))
        WHEN bar.reason IS NOT NULL AND (bar.reason, c.relation) <> ('suppressed', 'endpoint')
            THEN tidings_private.new_decision(c.id, 'discarded', bar.reason, bar.detail)
        WHEN c.status <> 'queued' THEN planned.decision
        WHEN checked.id IS NOT NULL THEN checked
        WHEN NOT tidings_private.is_pull_channel(c.channel)
             AND c.channel NOT IN (SELECT p.channel FROM tidings_private.provider p WHERE p.enabled)
            THEN tidings_private.new_decision(c.id, 'waiting', 'no_provider')
        WHEN held.id IS NOT NULL THEN tidings_private.new_decision(c.id, 'waiting', held.reason, held.detail, c.due_at)
        ELSE planned.decision END AS decision
    FROM (SELECT tidings_private.new_decision(c.id, c.status, c.reason, c.detail, c.due_at) AS decision,
                 (SELECT a.entries FROM tidings_private.allow_list a) AS allowed) planned
    LEFT JOIN tidings_private.address_bar(c.channel, c.address, class, planned.allowed) bar ON c.address IS NOT NULL
    OFFSET 0) expected
$$;
