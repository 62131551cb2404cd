CREATE OR REPLACE FUNCTION is_url_channel(channel text) RETURNS boolean
LANGUAGE sql IMMUTABLE
AS $$ SELECT channel IN ('webhook', 'slack', 'dingtalk', 'feishu', 'wecom') $$;

-- The stored form of an address, or an error that does not repeat it.
CREATE OR REPLACE FUNCTION checked_address(channel text, address text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
DECLARE
    trimmed text := btrim(address, E' \t\r\n');
    expected text := CASE
        WHEN trimmed IS NULL OR octet_length(trimmed) NOT BETWEEN 1 AND 2000 OR trimmed ~ '[[:cntrl:]]'
            THEN 'one line of 1 to 2,000 bytes'
        WHEN channel = 'email' AND (octet_length(trimmed) > 254
                OR trimmed !~ '^[^][[:space:]@<>(),;:"\\]+@'
                              '[^][[:space:]@<>(),;:"\\.]+(\.[^][[:space:]@<>(),;:"\\.]+)*$')
            THEN 'an address such as ada@example.com'
        WHEN channel IN ('sms', 'voice') AND trimmed !~ '^\+[1-9][0-9]{6,14}$'
            THEN 'a number in E.164 form, such as +447700900123'
        WHEN is_url_channel(channel) AND trimmed !~* '^https?://[^[:space:]/?#]+[^[:space:]]*$'
            THEN 'an http or https URL'
    END;
BEGIN
    IF expected IS NOT NULL THEN
        PERFORM refuse('invalid', format('the %s address is not valid: expected %s', channel, expected));
    END IF;
    IF channel = 'email' THEN
        RETURN split_part(trimmed, '@', 1) || '@' || lower(split_part(trimmed, '@', 2));
    END IF;
    RETURN CASE WHEN channel = 'push' THEN device_token(trimmed) ELSE trimmed END;
END
$$;

-- One spelling for each device: APNs tokens are hexadecimal, and a Web Push subscription is JSON.
CREATE OR REPLACE FUNCTION device_token(token text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = tidings_private, pg_temp AS $$
BEGIN
    RETURN CASE WHEN token ~ '^[[:xdigit:]]{64,}$' THEN lower(token)
                WHEN starts_with(token, '{') THEN (token::jsonb - 'expirationTime')::text
                ELSE token END;
EXCEPTION WHEN data_exception THEN
    PERFORM refuse('invalid', 'the push address is not valid: expected a token, or a Web Push subscription as JSON');
    RETURN NULL;
END
$$;

-- What two spellings of one address have in common. Mail servers ignore case, so we do too.
CREATE OR REPLACE FUNCTION address_key(channel text, address text) RETURNS text
LANGUAGE sql IMMUTABLE
AS $$ SELECT CASE WHEN channel = 'email' THEN lower(address) ELSE address END $$;

-- The channel of a bare address such as email:ada@example.com; null for any other name.
CREATE OR REPLACE FUNCTION bare_channel(name text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN strpos(name, ':') > 0 AND split_part(name, ':', 1) IN (
        'email', 'sms', 'voice', 'webhook', 'telegram', 'slack', 'dingtalk', 'feishu', 'wecom', 'wechat', 'apprise'
    ) THEN split_part(name, ':', 1) END
$$;

CREATE OR REPLACE FUNCTION after_colon(name text) RETURNS text
LANGUAGE sql IMMUTABLE
AS $$ SELECT substr(name, strpos(name, ':') + 1) $$;

CREATE OR REPLACE FUNCTION tidings.mask_address(channel text, address text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE
        WHEN channel = 'email' THEN left(address, 1) || '***@' || split_part(address, '@', 2)
        WHEN channel IN ('sms', 'voice') THEN left(address, 3) || '***' || right(address, 2)
        -- An Apprise URL can carry its token where the host would be.
        WHEN channel = 'apprise' THEN coalesce(substring(address FROM '^[A-Za-z0-9+]+://'), left(address, 0)) || '***'
        WHEN address ~* '^https?://' THEN regexp_replace(address, '^(\w+://)([^/?#]*@)?([^/?#]*).*$', '\1\3/***')
        ELSE '***' || right(address, CASE WHEN length(address) >= 8 THEN 3 ELSE 0 END)
    END
$$;
COMMENT ON FUNCTION tidings.mask_address IS 'An address as logs and replies show it: enough to tell two apart.';
GRANT EXECUTE ON FUNCTION tidings.mask_address TO tidings_reader, tidings_admin, tidings_api;

-- A recipient's name as the record shows it.
CREATE OR REPLACE FUNCTION masked_name(name text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN tidings_private.bare_channel(name) IS NULL THEN name
                ELSE split_part(name, ':', 1) || ':'
                     || tidings.mask_address(split_part(name, ':', 1), tidings_private.after_colon(name)) END
$$;
