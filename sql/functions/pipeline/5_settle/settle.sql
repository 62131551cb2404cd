CREATE OR REPLACE FUNCTION tidings.settle(reports jsonb, bases jsonb DEFAULT NULL) RETURNS SETOF tidings.job
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp SET timezone = 'UTC'
SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    failing_over bigint[];
BEGIN
    PERFORM begin_stage();
    IF bases IS NOT NULL THEN
        reports := with_stored_bases(reports, bases, clock());
    END IF;
    failing_over := settle_or_park(unlocked_reports(reports), clock());
    IF failing_over <> '{}' THEN
        RETURN QUERY SELECT * FROM hand_out_apart(
            ARRAY(SELECT n.id FROM notification n WHERE n.id = ANY (failing_over) AND n.status = 'queued'), clock());
    END IF;
    -- What has just ended may have freed capacity. Last, since nothing may wait for a lock while holding a channel's.
    IF EXISTS (SELECT FROM waiting_line) THEN
        PERFORM advance_lines(ARRAY(
            SELECT DISTINCT (SELECT n.channel FROM notification n WHERE n.id = r.id)
            FROM jsonb_to_recordset(reports) r (id bigint)), clock());
    END IF;
END
$$;
COMMENT ON FUNCTION tidings.settle IS
    'Records how calls ended: an array of {id, lease, verdict, detail, unknown, duration_ms, retry_after, '
    'provider_message_id, subject, body, html, warning}. A report whose lease has gone changes nothing. '
    'In place of body and html, a report may have base, an index into the array bases of {text, is_of_event}, and '
    'its difference from that. '
    'Returns the jobs to try at the next provider at once.';
GRANT EXECUTE ON FUNCTION tidings.settle TO tidings_worker;

-- For notifications that the caller has locked. Returns those that should move on to another provider.
CREATE OR REPLACE FUNCTION settle_reports(reports jsonb, at timestamptz) RETURNS bigint[]
LANGUAGE plpgsql AS $$
DECLARE
    settlements settlement[];
    failing_over bigint[];
    retrying bigint[];
BEGIN
    WITH closed AS (
        DELETE FROM lease l
        USING jsonb_to_recordset(reports) r (id bigint, lease bigint, verdict text, detail text, unknown boolean,
            duration_ms integer, retry_after double precision, provider_message_id text, subject text,
            body text, html text, warning text, text_id bigint, difference text)
        WHERE l.notification_id = r.id AND l.token = r.lease
        RETURNING l.notification_id, l.provider_id, l.provider, l.template_id, l.snapshot,
                  CASE r.verdict WHEN 'bad_address' THEN verdict_on_address(r.id, l.provider_id) ELSE r.verdict END,
                  CASE WHEN r.detail IS NOT NULL THEN scrubbed(r.detail, r.id) END, coalesce(r.unknown, false),
                  r.duration_ms,
                  CASE WHEN r.retry_after > 0 THEN least(r.retry_after, 86400) END, r.provider_message_id, r.subject,
                  r.body, r.html, l.token, l.replaces, r.warning, r.text_id, r.difference)
    SELECT array_agg(ROW(c.*)::settlement ORDER BY c.notification_id) INTO settlements FROM closed c;
    IF settlements IS NULL THEN
        RETURN ARRAY[]::bigint[];
    END IF;

    PERFORM run_settle_steps(settlements, at);

    SELECT array_agg(s.notification_id) FILTER (WHERE v.next = 'next_provider'),
           array_agg(s.notification_id) FILTER (WHERE v.next = 'retry')
    INTO failing_over, retrying
    FROM unnest(settlements) s JOIN verdict v ON v.name = s.verdict WHERE s.verdict <> 'ok';
    PERFORM back_off(retrying, at);
    RETURN coalesce(within_time_budget(failing_over, at), '{}');
END
$$;
