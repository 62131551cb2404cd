-- The worker died or froze. Its call may have gone out, so the repeat carries the same id. It costs
-- the message no try, since the fault was ours.
CREATE OR REPLACE FUNCTION tick_30_recover_lost_leases(at timestamptz) RETURNS boolean
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    reports jsonb;
BEGIN
    SELECT jsonb_agg(jsonb_build_object('id', l.notification_id, 'lease', l.token, 'verdict', 'lease_lost',
                                        'unknown', true,
                                        'detail', 'the worker did not report before its lease ran out'))
    INTO reports
    FROM (SELECT x.* FROM lease x,
          LATERAL (SELECT FROM notification n WHERE n.id = x.notification_id FOR NO KEY UPDATE SKIP LOCKED) free
          WHERE x.expires_at <= at AND x.notification_id NOT IN (SELECT p.notification_id FROM parked_report p)
          LIMIT 2000 FOR UPDATE OF x SKIP LOCKED) l;
    IF reports IS NULL THEN
        RETURN false;
    END IF;
    PERFORM settle_reports(reports, at);
    RETURN jsonb_array_length(reports) = 2000;
END
$$;
