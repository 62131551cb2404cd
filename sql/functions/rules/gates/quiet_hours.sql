CREATE OR REPLACE FUNCTION is_between(now time, starts time, ends time) RETURNS boolean
LANGUAGE sql IMMUTABLE
AS $$ SELECT CASE WHEN starts < ends THEN now >= starts AND now < ends ELSE now >= starts OR now < ends END $$;

-- The first that are set: the recipient's in the tenant, the recipient's for the whole app, the tenant's, the app's.
-- Those that a recipient has switched off have no times.
CREATE OR REPLACE FUNCTION prevailing_quiet_hours(app text, recipient_id bigint, tenant text)
RETURNS TABLE (starts time, ends time, level text)
LANGUAGE sql STABLE ROWS 1 AS $$
    SELECT q.starts, q.ends, 'recipient_in_tenant' FROM tidings_private.quiet_hours q
    WHERE prevailing_quiet_hours.tenant IS NOT NULL AND q.recipient_id = prevailing_quiet_hours.recipient_id
      AND q.app = prevailing_quiet_hours.app AND q.tenant || '' = prevailing_quiet_hours.tenant
    UNION ALL
    SELECT q.starts, q.ends, 'recipient' FROM tidings_private.quiet_hours q
    WHERE q.recipient_id = prevailing_quiet_hours.recipient_id AND q.app = prevailing_quiet_hours.app
      AND q.tenant IS NULL
    UNION ALL
    SELECT q.starts, q.ends, 'tenant' FROM tidings_private.tenant_quiet_hours q
    WHERE prevailing_quiet_hours.tenant IS NOT NULL AND q.app = prevailing_quiet_hours.app
      AND q.tenant = prevailing_quiet_hours.tenant
    UNION ALL
    SELECT q.starts, q.ends, 'app' FROM tidings_private.app_quiet_hours q WHERE q.app = prevailing_quiet_hours.app
    LIMIT 1
$$;

-- When the quiet hours that a recipient is in will end. No row if they are in none.
CREATE OR REPLACE FUNCTION quiet_until(app text, recipient_id bigint, at timestamptz, tenant text DEFAULT NULL)
RETURNS TABLE (until timestamptz, detail text)
LANGUAGE sql STABLE AS $$
    SELECT (here.now::date + (here.now::time >= hours.ends)::integer + hours.ends) AT TIME ZONE zone.name,
           tidings_private.level_in_words(hours.level, quiet_until.tenant)
    FROM tidings_private.prevailing_quiet_hours(quiet_until.app, quiet_until.recipient_id, quiet_until.tenant) hours,
    tidings_private.recipient_time_zone(quiet_until.app, quiet_until.recipient_id, quiet_until.tenant) zone,
    LATERAL (SELECT quiet_until.at AT TIME ZONE zone.name AS now OFFSET 0) here
    WHERE tidings_private.is_between(here.now::time, hours.starts, hours.ends)
$$;

CREATE OR REPLACE FUNCTION all_quiet_hours() RETURNS TABLE (app text)
LANGUAGE sql STABLE AS $$
    SELECT q.app FROM tidings_private.quiet_hours q
    UNION ALL SELECT q.app FROM tidings_private.app_quiet_hours q
    UNION ALL SELECT q.app FROM tidings_private.tenant_quiet_hours q
$$;

-- False when it is nobody's quiet hours, in any zone in use. That saves a lookup for each recipient.
CREATE OR REPLACE FUNCTION may_be_quiet(at timestamptz) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF EXISTS (SELECT FROM quiet_hours) THEN
        RETURN true;
    ELSIF NOT EXISTS (SELECT FROM app_quiet_hours) THEN
        RETURN false;
    END IF;
    RETURN EXISTS (
        WITH RECURSIVE chosen (zone) AS (
            SELECT min(r.time_zone) FROM recipient r
            UNION ALL
            SELECT (SELECT min(r.time_zone) FROM recipient r WHERE r.time_zone > c.zone)
            FROM chosen c WHERE c.zone IS NOT NULL)
        -- The last zone is null, which stands for those who chose none.
        SELECT FROM chosen c, app_quiet_hours q, effective_time_zone(q.app, c.zone) zone
        WHERE is_between((at AT TIME ZONE zone.name)::time, q.starts, q.ends));
END
$$;

-- Whether a tenant's hours or time zone can hold a message at a time when may_be_quiet is false.
CREATE OR REPLACE FUNCTION tenants_may_be_quiet() RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM tenant_quiet_hours)
        OR EXISTS (SELECT FROM app_quiet_hours q WHERE EXISTS (SELECT FROM tenant t WHERE t.app = q.app OFFSET 0));
END
$$;

CREATE OR REPLACE FUNCTION passing_quiet_hours(event_ids bigint[]) RETURNS SETOF bigint
LANGUAGE sql STABLE AS $$
    SELECT r.event_id FROM tidings_private.event_rule r
    WHERE r.event_id = ANY (passing_quiet_hours.event_ids) AND (r.class = 'transactional' OR r.urgency = 'critical')
$$;

CREATE OR REPLACE FUNCTION recipient_gate_60_quiet_hours(event_ids bigint[], candidates candidate[], at timestamptz)
RETURNS SETOF candidate_decision
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off AS $$
DECLARE
    anyone boolean := may_be_quiet(at);
    tenants jsonb := CASE WHEN anyone OR tenants_may_be_quiet() THEN tenants_by_event(event_ids) END;
BEGIN
    IF anyone OR tenants IS NOT NULL THEN
        RETURN QUERY
        SELECT c.id, 'waiting', 'quiet_hours', quiet.detail, quiet.until, NULL, NULL
        FROM (SELECT x.*, CASE WHEN tenants IS NOT NULL THEN tenants ->> x.event_id::text END AS tenant
              FROM unnest(candidates) x) c,
             quiet_until(c.app, c.recipient_id, at, c.tenant) quiet
        WHERE c.status = 'queued' AND c.relation <> 'endpoint' AND (anyone OR c.tenant IS NOT NULL)
          -- By day the events need not be read at all.
          AND CASE WHEN quiet.until > at THEN c.event_id NOT IN (SELECT * FROM passing_quiet_hours(event_ids)) END;
    END IF;
END
$$;

-- A retry, a digest or a backlog can run into quiet hours after planning.
CREATE OR REPLACE FUNCTION send_check_42_quiet_hours(ids bigint[], at timestamptz) RETURNS SETOF decision
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off AS $$
DECLARE
    anyone boolean := may_be_quiet(at);
BEGIN
    IF anyone OR tenants_may_be_quiet() THEN
        RETURN QUERY
        SELECT n.id, 'waiting', 'quiet_hours', quiet.detail, quiet.until, NULL::bigint
        FROM notification n, quiet_until(n.app, n.recipient_id, at, n.tenant) quiet
        WHERE n.id = ANY (ids) AND n.class <> 'transactional' AND n.relation IS DISTINCT FROM 'endpoint'
          AND (anyone OR n.tenant IS NOT NULL)
          AND CASE WHEN quiet.until > at THEN NOT EXISTS (SELECT FROM passing_quiet_hours(ARRAY[n.event_id])) END;
    END IF;
END
$$;
