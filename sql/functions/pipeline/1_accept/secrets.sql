-- Moves the secret values out of the event's data, and returns the data with masks in their place.
CREATE OR REPLACE FUNCTION keep_secrets_apart(event tidings.event, keys text[]) RETURNS jsonb
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
DECLARE
    secrets jsonb;
    masks jsonb;
BEGIN
    IF cardinality(event.recipients) <> 1 OR event.recipients[1] ~ '^(group|subscribers):' THEN
        PERFORM refuse('invalid',
                       format('event type "%s" has secrets, so it goes to exactly one recipient', event.type));
    END IF;
    SELECT jsonb_object_agg(key, event.data -> key), jsonb_object_agg(key, '******') INTO secrets, masks
    FROM unnest(keys) key WHERE event.data ? key;
    IF secrets IS NULL THEN
        RETURN event.data;
    END IF;
    IF octet_length(secrets::text) > 8192 THEN
        PERFORM refuse('too_large', 'an event''s secrets may be at most 8192 bytes');
    END IF;
    -- These columns are stored and shown as they are. Short codes would match by chance.
    PERFORM refuse('invalid', format('secret "%s" also appears in the link, which is stored in the clear', s.key),
                   'Declare the whole link as a secret data key, and use that in the template.')
    FROM jsonb_each_text(secrets) s WHERE length(s.value) >= 6 AND strpos(event.link, s.value) > 0;
    INSERT INTO event_secret (event_id, secrets) VALUES (event.id, secrets);
    RETURN event.data || masks;
END
$$;
