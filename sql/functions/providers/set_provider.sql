CREATE OR REPLACE FUNCTION tidings.set_provider(
    provider text, type text, settings jsonb DEFAULT '{}', priority integer DEFAULT 100, enabled boolean DEFAULT true,
    max_tries integer DEFAULT NULL, max_retry_delay interval DEFAULT NULL
) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
#variable_conflict use_variable
BEGIN
    INSERT INTO provider (name, type, settings, priority, enabled, max_tries, max_retry_delay, created_at)
    VALUES (provider, type, settings, priority, enabled, max_tries, max_retry_delay, clock())
    ON CONFLICT ON CONSTRAINT provider_name_key DO UPDATE
        SET type = excluded.type, settings = excluded.settings, priority = excluded.priority, enabled = excluded.enabled,
            max_tries = excluded.max_tries, max_retry_delay = excluded.max_retry_delay;
END
$$;
COMMENT ON FUNCTION tidings.set_provider IS
    'Creates or replaces a provider. A lower priority goes first. provider_types() lists the settings of each type.';
GRANT EXECUTE ON FUNCTION tidings.set_provider TO tidings_admin, tidings_api;

CREATE OR REPLACE FUNCTION tidings.provider_account(provider_id integer) RETURNS TABLE (type text, settings jsonb)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp
AS $$ SELECT p.type, p.settings FROM provider p WHERE p.id = provider_id $$;
COMMENT ON FUNCTION tidings.provider_account IS 'A provider''s settings, credentials still sealed, for a worker.';
GRANT EXECUTE ON FUNCTION tidings.provider_account TO tidings_worker;
