CREATE OR REPLACE FUNCTION tidings.provider_account(provider_id integer DEFAULT NULL)
RETURNS TABLE (id integer, revision integer, name text, channel text, type text, settings jsonb)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT p.id, p.revision, p.name, p.channel, p.type, p.settings FROM provider p
    WHERE coalesce(p.id = provider_id, p.enabled) ORDER BY p.channel, p.name
$$;
COMMENT ON FUNCTION tidings.provider_account IS
    'For a worker: a provider''s settings, credentials still sealed, or those of every enabled provider. '
    'The revision rises when they change.';
GRANT EXECUTE ON FUNCTION tidings.provider_account TO tidings_worker;

CREATE OR REPLACE FUNCTION tidings.sealed_account(provider text, OUT type text, OUT settings jsonb)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = tidings_private, pg_temp
AS $$ SELECT p.type, p.settings FROM require_provider(provider) p $$;
COMMENT ON FUNCTION tidings.sealed_account IS
    'A provider''s settings, credentials still sealed, for a process that probes it or checks its receipts.';
GRANT EXECUTE ON FUNCTION tidings.sealed_account TO tidings_admin, tidings_api;

CREATE OR REPLACE FUNCTION credential_names(type text) RETURNS text[]
LANGUAGE sql STABLE SET search_path = tidings_private, pg_temp AS $$
    SELECT ARRAY(SELECT s ->> 'name' FROM provider_type t, jsonb_array_elements(t.settings) s
                 WHERE t.name = type AND (s -> 'credential')::boolean)
$$;
