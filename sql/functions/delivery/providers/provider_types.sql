CREATE OR REPLACE FUNCTION declare_provider_type(declared jsonb) RETURNS void
LANGUAGE sql SET search_path = tidings_private, pg_temp AS $$
    INSERT INTO provider_type (name, channel, settings, platforms, idempotent, address_is_url, template_bound, timeout)
    SELECT d.type, d.channel, d.settings, d.platforms, d.idempotent, d.address_is_url, d.template_bound,
           make_interval(secs => d.timeout)
    FROM jsonb_to_record(declared) d (type text, channel text, settings jsonb, platforms text[], idempotent boolean,
                                      address_is_url boolean, template_bound boolean, timeout double precision)
    ON CONFLICT (name) DO UPDATE
        SET settings = excluded.settings, platforms = excluded.platforms, idempotent = excluded.idempotent,
            address_is_url = excluded.address_is_url, template_bound = excluded.template_bound,
            timeout = excluded.timeout
$$;

CREATE OR REPLACE FUNCTION tidings.provider_types() RETURNS TABLE (type text, channel text, settings jsonb)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp
AS $$ SELECT t.name, t.channel, t.settings FROM provider_type t WHERE t.name <> 'callback'
      ORDER BY t.channel, t.name $$;
COMMENT ON FUNCTION tidings.provider_types IS
    'The installed adapters, each with its settings: name, help, kind, required, credential and choices.';
GRANT EXECUTE ON FUNCTION tidings.provider_types TO tidings_reader, tidings_admin, tidings_api;
