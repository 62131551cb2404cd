-- The database never holds the encryption key, so it takes no credential in the clear.
CREATE OR REPLACE FUNCTION require_sealed(what text, value text) RETURNS void
LANGUAGE plpgsql STABLE STRICT SET search_path = tidings_private, pg_temp AS $$
BEGIN
    IF value !~ '^(env:TIDINGS_CREDENTIAL_[A-Z0-9_]+|enc:[A-Za-z0-9_-]+:[A-Za-z0-9_=-]+)$' THEN
        PERFORM refuse('invalid', format('%s is a credential and is not stored in the clear', what),
                       'Give env:TIDINGS_CREDENTIAL_<NAME>, or the output of "tidings encrypt".');
    END IF;
END
$$;
