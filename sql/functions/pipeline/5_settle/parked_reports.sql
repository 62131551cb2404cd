-- An app's open transaction can hold a notification, having cancelled its campaign or erased its
-- recipient. Waiting for it would stop the worker from settling anything, and soon from sending.

-- Locks the notifications that it can and returns their reports. Parks the rest.
CREATE OR REPLACE FUNCTION unlocked_reports(reports jsonb) RETURNS jsonb
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    ids bigint[] := ARRAY(SELECT r.id FROM jsonb_to_recordset(reports) r (id bigint));
    locked bigint[] := ARRAY(SELECT n.id FROM notification n WHERE n.id = ANY (ids) FOR NO KEY UPDATE SKIP LOCKED);
BEGIN
    IF cardinality(locked) = cardinality(ids) THEN
        RETURN reports;
    END IF;
    INSERT INTO parked_report (notification_id, report)
    SELECT l.notification_id, r FROM jsonb_array_elements(reports) r
    JOIN lease l ON l.notification_id = (r ->> 'id')::bigint AND l.token = (r ->> 'lease')::bigint
    WHERE l.notification_id <> ALL (locked);
    RETURN (SELECT jsonb_agg(r) FROM jsonb_array_elements(reports) r WHERE (r ->> 'id')::bigint = ANY (locked));
END
$$;

CREATE OR REPLACE FUNCTION tick_29_settle_parked_reports(at timestamptz) RETURNS boolean
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    reports jsonb;
BEGIN
    IF EXISTS (SELECT FROM parked_report) THEN
        WITH taken AS (DELETE FROM parked_report RETURNING report) SELECT jsonb_agg(t.report) INTO reports FROM taken t;
        PERFORM settle_reports(unlocked_reports(reports), at);
    END IF;
    RETURN false;
END
$$;
