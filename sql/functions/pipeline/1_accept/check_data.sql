CREATE OR REPLACE FUNCTION most_data_bytes() RETURNS integer
LANGUAGE sql IMMUTABLE
AS $$ SELECT 262144 $$;

CREATE OR REPLACE FUNCTION nests_too_deep(data jsonb) RETURNS boolean
LANGUAGE sql IMMUTABLE
AS $$ SELECT data @? 'strict $.**{33}' $$;

-- One expression, for the events that pass. `bytes` is the length of its text.
CREATE OR REPLACE FUNCTION is_sound_data(data jsonb, bytes integer, required_keys text[]) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT jsonb_typeof(data) = 'object' AND bytes <= tidings_private.most_data_bytes()
       AND NOT tidings_private.nests_too_deep(data) AND jsonb_strip_nulls(data) ?& required_keys
$$;

-- Refuses what is not sound, and says why.
CREATE OR REPLACE FUNCTION check_data(data jsonb, required_keys text[] DEFAULT '{}') RETURNS void
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
DECLARE
    bytes integer := octet_length(data::text);
    key text;
BEGIN
    IF jsonb_typeof(data) <> 'object' THEN
        PERFORM refuse('invalid', format('data must be a JSON object, not a JSON %s', jsonb_typeof(data)));
    ELSIF bytes > most_data_bytes() THEN
        PERFORM refuse('too_large', format('data is %s bytes; the limit is %s', bytes, most_data_bytes()),
                       'Send a link, or put files under attachments.');
    ELSIF nests_too_deep(data) THEN
        PERFORM refuse('too_large', 'data nests more than 32 levels deep');
    END IF;
    FOREACH key IN ARRAY required_keys LOOP
        IF coalesce(data -> key, 'null') = 'null' THEN
            PERFORM refuse('missing_key', format('data lacks the required key "%s"', key),
                           format('This event type requires: %s.', array_to_string(required_keys, ', ')));
        END IF;
    END LOOP;
END
$$;
