CREATE OR REPLACE FUNCTION tidings.delete_provider(provider text) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = tidings_private, pg_temp AS $$
    SELECT require_provider(provider);
    DELETE FROM provider p WHERE p.name = delete_provider.provider;
$$;
COMMENT ON FUNCTION tidings.delete_provider IS 'Deletes a disabled provider. Its attempts stay on record.';
GRANT EXECUTE ON FUNCTION tidings.delete_provider TO tidings_admin, tidings_api;

CREATE OR REPLACE FUNCTION keep_enabled_provider() RETURNS trigger
LANGUAGE plpgsql SET search_path = tidings_private, pg_temp AS $$
BEGIN
    PERFORM refuse('conflict', format('provider "%s" is enabled', OLD.name), 'Disable it first.');
    RETURN NULL;
END
$$;
CREATE OR REPLACE TRIGGER keep_enabled_provider BEFORE DELETE ON provider
    FOR EACH ROW WHEN (OLD.enabled) EXECUTE FUNCTION keep_enabled_provider();
