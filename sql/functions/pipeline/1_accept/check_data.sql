CREATE OR REPLACE FUNCTION checked_data_size(data jsonb, required_keys text[]) RETURNS integer
LANGUAGE plpgsql STABLE AS $$
DECLARE
    bytes integer := octet_length(data::text);
    key text;
BEGIN
    IF jsonb_typeof(data) <> 'object' THEN
        PERFORM tidings_private.refuse('invalid',
                                       format('data must be a JSON object, not a JSON %s', jsonb_typeof(data)));
    ELSIF bytes > 262144 THEN
        PERFORM tidings_private.refuse('too_large', format('data is %s bytes; the limit is 262144', bytes),
                                       'Send a link, or put files under attachments.');
    ELSIF data @? 'strict $.**{33}' THEN
        PERFORM tidings_private.refuse('too_large', 'data nests more than 32 levels deep');
    END IF;
    FOREACH key IN ARRAY required_keys LOOP
        IF coalesce(data -> key, 'null') = 'null' THEN
            PERFORM tidings_private.refuse('missing_key', format('data lacks the required key "%s"', key),
                                           format('This event type requires: %s.',
                                                  array_to_string(required_keys, ', ')));
        END IF;
    END LOOP;
    RETURN bytes;
END
$$;
