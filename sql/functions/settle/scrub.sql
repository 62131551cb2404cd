-- A provider's error text, without the address or the secrets that it may have echoed.
CREATE OR REPLACE FUNCTION scrubbed(detail text, notification_id bigint) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
DECLARE
    private record;
BEGIN
    FOR private IN
        SELECT secret.value AS clear, '******' AS masked
        FROM notification n JOIN event_secret s USING (event_id), jsonb_each_text(s.secrets) secret
        WHERE n.id = notification_id AND secret.value <> ''
        UNION ALL
        SELECT spelling, tidings.mask_address(n.channel, n.address)
        FROM notification n, unnest(ARRAY[n.address, CASE WHEN n.channel IN ('sms', 'voice') THEN right(n.address, 7) END]) spelling
        WHERE n.id = notification_id AND spelling IS NOT NULL
    LOOP
        detail := replace(detail, private.clear, private.masked);
    END LOOP;
    -- Servers also echo an address in another case or encoding.
    RETURN left(regexp_replace(left(detail, 2000), '([^[:space:]<>"''@:*])[^[:space:]<>"''@:]*@', '\1***@', 'g'), 1000);
END
$$;
