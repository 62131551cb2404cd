CREATE OR REPLACE FUNCTION is_barred_by(cause text, class text) RETURNS boolean
LANGUAGE sql IMMUTABLE
AS $$ SELECT cause NOT IN ('complained', 'unsubscribed') OR class <> 'transactional' $$;

-- A binding's link or code is how the owner of a suppressed address says yes again.
CREATE OR REPLACE FUNCTION asks_for_proof(type text) RETURNS boolean
LANGUAGE sql IMMUTABLE
AS $$ SELECT type IN ('tidings.verify_email', 'tidings.verify_phone') $$;

-- The one statement of where the hub may not write, for real and test sends: a row if it may not.
CREATE OR REPLACE FUNCTION address_bar(channel text, address text, class text, allowed text[])
RETURNS TABLE (reason text, detail text)
LANGUAGE sql STABLE AS $$
    (SELECT 'not_on_allow_list', NULL
     WHERE CASE WHEN allowed IS NOT NULL THEN NOT tidings_private.is_allowed(address_bar.channel, address, allowed) END)
    UNION ALL
    (SELECT 'suppressed', s.cause FROM tidings_private.suppression s
     WHERE s.digest = tidings_private.contact_digest(address_bar.channel, address)
       AND tidings_private.is_barred_by(s.cause, class))
    LIMIT 1
$$;

CREATE OR REPLACE FUNCTION send_check_30_address(ids bigint[], at timestamptz) RETURNS SETOF decision
LANGUAGE plpgsql STABLE AS $$
DECLARE
    allowed text[] := (SELECT a.entries || '{}' FROM allow_list a);  -- a copy, so that it is read only once
BEGIN
    RETURN QUERY
    SELECT n.id, 'discarded', bar.reason, bar.detail, NULL::timestamptz, NULL::bigint
    FROM notification n, address_bar(n.channel, n.address, n.class, allowed) bar
    WHERE n.id = ANY (ids) AND n.address IS NOT NULL
      -- An endpoint is disabled instead, which leaves other tenants' alone.
      AND NOT (bar.reason = 'suppressed' AND (asks_for_proof(n.type) OR coalesce(n.relation, '') = 'endpoint'));
END
$$;
