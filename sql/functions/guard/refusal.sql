-- The one statement of consent: a row, with the reason, if this recipient has said no. Planning,
-- the guard and the last check before sending all join it. It is inlined, so it costs one probe.
CREATE OR REPLACE FUNCTION refusal(recipient_id bigint, app text, category text, channel text, event_id bigint, relation text)
RETURNS TABLE (reason text)
LANGUAGE sql STABLE AS $$
    SELECT 'opted_out'
    FROM (SELECT p.frequency FROM tidings_private.preference p
          WHERE p.recipient_id = $1 AND p.app = $2 AND p.category = $3 AND (p.channel = $4 OR p.channel IS NULL)
          ORDER BY p.channel NULLS LAST LIMIT 1) chosen
    WHERE chosen.frequency = 'off'
$$;

-- False when nobody can have said no in this category, which saves a probe for each recipient.
CREATE OR REPLACE FUNCTION has_refusals(app text, category text) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
BEGIN
    RETURN EXISTS (SELECT FROM preference p WHERE p.app = $1 AND p.category = $2);
END
$$;
